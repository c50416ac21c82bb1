"""Every pair of features either works, or is refused before anything is written.

A case that works is compared with what ``Model.apply`` gives for the clean responses, so an option that was
ignored would show.
"""

import json
from functools import cache
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import scipy.io
import synthetic
import tifffile
import zarr
from chart_shots import CAMERA, FILTERS, NM, chart_picture, classic, corners_of, exposed
from distributed import LocalCluster
from pairwise import covering

import fastsr
from fastsr.io.opening import open_source
from fastsr.io.source import Hints
from fastsr.optics.lights import load_light
from fastsr.optics.rendering import RGB_SPACES, colour_weights, lab

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Consolidated metadata")]

SIX = np.hstack([CAMERA * glass[:, None] for glass in FILTERS])
ANCHORS = {"anchors": 8, "neighbours": 64}
SIZES = {
    "auto": {},
    "lattice": {"nodes": 4},
    "lr": {},
    "pr": {"order": 2},
    "rpr": {"order": 2},
    "rbfn": {"centres": 6},
    "aplus": ANCHORS,
    "aplusplus": ANCHORS,
    "hscnn-r": {"blocks": 1, "filters": 6, "steps": 2, "patch_size": 8},
}


def words(**options):
    return [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]


def listed(numbers):
    return ",".join(map(str, numbers))


def causes(case, refused):
    """For each refused combination that the case holds, words of its message."""
    return [
        cause
        for combination, cause in refused
        if all(case.get(factor) in choices.split() for factor, choices in combination.items())
    ]


def cases(factors, refused, plain):
    """Cases that hold all the pairs that work, and a plain case around each refused combination."""
    working = covering(factors, lambda case: not causes(case, refused))
    failing = [
        plain | dict(zip(combination, choices, strict=True))
        for combination, _ in refused
        for choices in product(*map(str.split, combination.values()))
    ]
    return [pytest.param(case, id="-".join(case.values())) for case in working + failing]


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def address():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, protocol="tcp", **loopback
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with a store of each kind, and two cameras' curves."""
    folder = tmp_path_factory.mktemp("combinations")
    for name, curves in {"rgb": CAMERA, "six": SIX}.items():
        np.savetxt(folder / f"{name}.csv", np.c_[NM, curves], delimiter=",")
    for part in ("cubes", "pictures"):
        (folder / part).mkdir()
    for seed in range(4):
        cube = synthetic.scene(16, len(NM), seed) / 65535
        np.save(folder / f"cubes/{seed}.npy", cube)
        np.save(folder / f"pictures/{seed}.npy", cube @ exposed(CAMERA))
    np.savetxt(folder / "table.txt", synthetic.spectra(200, len(NM)))
    stores = {
        "reflectance": ("cubes", {"quantity": "reflectance"}),
        "radiance": ("cubes", {"quantity": "radiance"}),
        "measured": ("cubes", {"quantity": "reflectance", "responses": folder / "pictures"}),
        "table": ("table.txt", {"quantity": "reflectance"}),
    }
    for name, (source, options) in stores.items():
        fastsr.ingest(folder / source, folder / f"{name}.zarr", wavelengths=NM, **options)
    return folder


# Training, and then scoring.

TRAINING = {
    "model": list(SIZES),
    "data": ["reflectance", "radiance", "measured", "table", "built-in"],
    "camera": ["default", "rgb", "six", "srgb"],
    "light": ["default", "any", "E", "5000K"],
    "option": ["none", "--consistent", "--no-guard", "--no-augment", "--noise=0.01"],
    "on": ["threads", "cluster"],
}
PLAIN_TRAINING = {factor: choices[0] for factor, choices in TRAINING.items()} | {"model": "lr"}
TRAINING_REFUSED = [
    ({"model": "hscnn-r", "data": "table built-in"}, "pictures"),
    ({"model": "auto", "option": "--no-guard"}, "no use for --no-guard"),
    ({"model": "lattice", "camera": "six"}, "channels"),
    ({"data": "radiance", "light": "any E 5000K"}, "radiance"),
    ({"light": "any", "option": "--consistent"}, "is for one light"),
    ({"data": "measured", "camera": "default", "light": "any E 5000K"}, "were measured"),
    ({"data": "measured", "camera": "default", "option": "--consistent --noise=0.01"}, "were measured"),
]


@pytest.mark.parametrize("case", cases(TRAINING, TRAINING_REFUSED, PLAIN_TRAINING))
def test_training(case, files, address, run):
    if case["model"] == "hscnn-r":
        pytest.importorskip("torch")
    own_curves = case["camera"] in ("rgb", "six")
    store = files / f"{case['data']}.zarr"
    options = {"model": case["model"], **SIZES[case["model"]]}
    if case["model"] != "hscnn-r":
        options |= {"method": "rels", "sample": 500}
    if case["data"] != "built-in":
        options["store"] = store
    if case["camera"] != "default":
        options["camera"] = files / f"{case['camera']}.csv" if own_curves else case["camera"]
    if case["light"] != "default":
        options["illuminant"] = case["light"]
    running = words(scheduler=address) if case["on"] == "cluster" else []
    given = [*words(**options), *running, *{case["option"]} - {"none"}]
    if expected := causes(case, TRAINING_REFUSED):
        message = run("train", *given, status=1).stderr
        assert any(cause in message for cause in expected), message
        assert not list(Path().iterdir())
        return
    run("train", *given)
    model = fastsr.load("model.npz")
    any_by_default = own_curves and case["data"] != "radiance" and case["option"] != "--consistent"
    assert model.needs_white == (case["light"] == "any" or (case["light"] == "default" and any_by_default))
    assert len(model.describe()["converged"]) == len(NM)
    assert model.channels == (6 if case["camera"] == "six" else 3)
    if case["model"] != "auto":
        assert model.name.startswith(case["model"])
    if case["light"] != "default":
        assert model.camera.illuminant == case["light"]
    if case["option"] == "--consistent":
        responses = model.respond(synthetic.spectra(16, len(NM))).reshape(4, 4, -1)
        again = model.respond(model.apply(responses, encoding="linear"))
        np.testing.assert_allclose(again, responses, atol=1e-4)
    scored = files / "reflectance.zarr" if case["data"] == "built-in" else store
    scores = json.loads(run("evaluate", "model.npz", "--store", scored, "--json", *running).stdout)
    assert scores["results"][0]["mrae"] < 0.4
    run("info", "model.npz")


# Applying.

APPLYING = {
    "model": [*list(SIZES)[1:], "any-light", "any-network", "six", "srgb", "radiance", "measured", "chart"],
    "product": ["cube", "bands", "srgb", "lab", "camera", "squares", "labels"],
    "white": ["none", "numbers", "table", "colour", "card", "balanced", "auto"],
    "input": ["tiff", "png", "npy", "mat", "envi", "zarr", "table"],
    "format": ["default", "zarr", "envi", "tiff", "mat", "npy", "csv", "png"],
    "capture": ["none", "stack", "dark", "flat", "all"],
    "intervals": ["no", "0.9"],
    "on": ["threads", "cluster"],
}
PLAIN_APPLYING = {factor: choices[0] for factor, choices in APPLYING.items()}
APPLYING_REFUSED = [
    ({"model": "any-light any-network", "white": "none"}, "--white"),
    ({"model": "radiance", "white": "numbers table colour card balanced auto"}, "radiance"),
    ({"model": "hscnn-r any-network", "input": "table"}, "pictures"),
    ({"model": "six", "input": "png"}, "channels"),
    ({"product": "cube bands", "format": "png"}, "--format"),
    ({"product": "srgb lab camera", "format": "zarr envi mat"}, "--format"),
    ({"product": "lab", "format": "png"}, "--format"),
    ({"format": "png", "intervals": "0.9"}, "--format"),
    ({"product": "squares labels", "format": "zarr envi tiff mat npy png"}, "--format"),
    ({"product": "srgb lab camera", "intervals": "0.9"}, "--intervals bounds spectra"),
    ({"input": "table", "product": "squares labels"}, "192"),
    ({"input": "table", "white": "card"}, "reaches beyond"),
    ({"input": "table", "product": "srgb lab camera", "format": "tiff png"}, "is a table"),
    ({"input": "table", "format": "png"}, "--format"),
]
SIZE = 12, 16
FULL = 65535


@pytest.fixture(scope="module")
def trained(files):
    """The file of each model, made when it is first needed."""

    @cache
    def trained(name):
        path = files / f"{name}.npz"
        if name == "srgb":
            return name
        if name == "chart":
            picture, centres = chart_picture(classic() @ exposed(CAMERA))
            np.save(files / "chart.npy", picture)
            fastsr.calibrate(files / "chart.npy", chart="classic", corners=corners_of(centres), output=path)
            return path
        kind = {"any-light": "lattice", "any-network": "hscnn-r"}.get(name, name if name in SIZES else "pr")
        options = {"model": kind, **SIZES[kind]}
        if kind == "hscnn-r":
            pytest.importorskip("torch")
        else:
            options["method"] = "rels"
        if name != "measured":
            options["camera"] = files / ("six.csv" if name == "six" else "rgb.csv")
        if name not in ("measured", "radiance"):
            options["illuminant"] = "any" if name.startswith("any") else "E"
        store = name if name in ("measured", "radiance") else "reflectance"
        fastsr.train(files / f"{store}.zarr", **options).save(path)
        return path

    return trained


def save(stem, values, kind):
    """16-bit values, as a file of that kind."""
    values = np.rint(values).astype(np.uint16)
    rows, columns, channels = values.shape
    Path(stem).parent.mkdir(exist_ok=True)
    if kind == "tiff":
        layout = (
            {"photometric": "rgb"}
            if channels == 3
            else {"photometric": "minisblack", "planarconfig": "contig"}
        )
        tifffile.imwrite(f"{stem}.tif", values.squeeze(), **layout)
    elif kind == "png":
        Path(f"{stem}.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(values[..., :3])))
    elif kind == "npy":
        np.save(stem, values)
    elif kind == "mat":
        scipy.io.savemat(f"{stem}.mat", {"picture": values})
    elif kind == "envi":
        values.tofile(f"{stem}.img")
        Path(f"{stem}.hdr").write_text(
            f"ENVI\nsamples = {columns}\nlines = {rows}\nbands = {channels}\n"
            "data type = 12\ninterleave = bip\nbyte order = 0\n"
        )
    elif kind == "zarr":
        zarr.save_array(f"{stem}.zarr", values)
    else:
        np.savetxt(f"{stem}.csv", values.reshape(-1, channels) / FULL, delimiter=",")


def capture_options(responses, case):
    """Save the responses as a camera with these faults would. Returns the options that undo those."""
    faults = {"all": ["stack", "dark", "flat"]}.get(case["capture"], [case["capture"]])
    dark = np.full(responses.shape, 2000 * ("dark" in faults))
    light = np.ones(responses.shape)
    if "flat" in faults:
        light[[0, -1]] = 0.7
    frames = {"in/x": dark + light * responses, "dark/dark": dark, "flat/flat": dark + light * 40000}
    endings = "AB" if responses.shape[2] == 6 else "ABC"
    for stem, values in frames.items():
        if "stack" in faults:
            for ending, shot in zip(endings, np.split(values, len(endings), axis=2), strict=True):
                save(f"{stem}_{ending}", shot, case["input"])
        else:
            save(stem, values, case["input"])
    options = {"stack": listed(endings), "dark": "dark", "flat": "flat"}
    return {name: value for name, value in options.items() if name in faults}


def white_options(white, case):
    """``white`` is as the file would hold it."""
    Path("whites.csv").write_text(f"x,{listed(white)}\ny,{listed(white / 2)}\n")
    return {
        "none": {},
        "numbers": {"white": listed(white)},
        "table": {"white": "whites.csv"},
        "colour": {"white_colour": listed(white)},
        "card": {"card": "3,4,6", "card_reflectance": 0.3},
    }.get(case["white"], {"white": case["white"]})


def product_options(case, files):
    Path("squares.csv").write_text("name,row,column,size\nsquare,8,12,5\n")
    np.save("labels.npy", np.pad(np.ones((5, 5), np.uint8), [(6, 1), (10, 1)]))
    light = {} if case["model"] == "radiance" else {"illuminant": "A"}
    return {
        "cube": {},
        "bands": {"bands": "650,450,550"},
        "srgb": {"render": "srgb", **light},
        "lab": {"render": "lab", **light},
        "camera": {"camera": files / "rgb.csv"},
        "squares": {"regions": "squares.csv"},
        "labels": {"regions": "labels.npy"},
    }[case["product"]]


def product_of(spectra, flags, case):
    """What the case should write for these spectra, as (pixels or regions, depth)."""
    kind = case["product"]
    if kind in ("squares", "labels"):
        return spectra[6:11, 10:15][flags[6:11, 10:15] == 0].mean(axis=0, keepdims=True)
    spectra = spectra.reshape(-1, len(NM))
    if kind in ("srgb", "lab"):
        power = None if case["model"] == "radiance" else load_light("A", NM)[1]
        colours = (spectra @ colour_weights(kind, NM, power)).astype(np.float32)
        return lab(colours) if kind == "lab" else RGB_SPACES["srgb"].encode(colours).clip(0, 1)
    if kind == "camera":
        return spectra @ exposed(CAMERA, 1)
    return spectra[:, [25, 5, 15]] if kind == "bands" else spectra


def read(path, depth, part=None):
    """An output, or its ``low`` or ``high``, as (pixels or regions, depth)."""
    inside = path.suffix in (".zarr", ".mat")
    if part and not inside:
        path = path.parent / part / path.name
    if path.suffix == ".csv":
        table = np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
        columns = [name for name in table.dtype.names if not name.startswith("sd_")]
        return np.column_stack([table[name] for name in columns[-depth:]])
    source = open_source(path, Hints(bands=depth, variable=part if inside else None))
    return source.read().values.reshape(-1, depth) / source.scale


@pytest.mark.parametrize("case", cases(APPLYING, APPLYING_REFUSED, PLAIN_APPLYING))
def test_applying(case, files, trained, address, run):
    model = fastsr.load(trained(case["model"]))
    scene = synthetic.spectra(SIZE[0] * SIZE[1], len(NM), seed=7).reshape(*SIZE, -1) * 0.9
    scene[:6, :8] = 0.3
    curves = model.camera.curves if model.camera else exposed(CAMERA)
    if case["white"] == "balanced":
        curves = curves / curves.sum(axis=0)
    elif case["white"] != "none":
        curves = curves * np.linspace(0.8, 0.5, model.channels)
    responses = np.rint(FULL * scene @ curves).clip(0)
    white = FULL * curves.sum(axis=0)
    options = capture_options(responses, case)
    options |= white_options(white / FULL if case["input"] == "table" else white, case)
    options |= product_options(case, files)
    optional = {"format": "default", "intervals": "no"}
    options |= {name: case[name] for name, absent in optional.items() if case[name] != absent}
    if case["model"] == "srgb":
        options["encoding"] = "linear"
    if case["on"] == "cluster":
        options["scheduler"] = address
    command = "apply", trained(case["model"]), "in", "-o", "out", "--json", *words(**options)
    if expected := causes(case, APPLYING_REFUSED):
        message = run(*command, status=1).stderr
        assert any(cause in message for cause in expected), message
        assert not list(Path().glob("out/[!.]*"))
        return
    result = json.loads(run(*command).stdout)
    (written,) = map(Path, result["written"])
    if case["format"] != "default":
        assert written.suffix == {"envi": ".hdr", "tiff": ".tif"}.get(case["format"], f".{case['format']}")
    given = {"white": None if case["white"] == "none" else white / FULL, "encoding": "linear", "scale": 1.0}
    if case["white"] == "colour":
        given["white"] = white / white.max()
    if case["white"] == "auto":
        (found,) = result["whites"].values()
        assert found["white_from"] == "auto"
        given["white"] = np.array(found["white"].split(","), float)
    clean = responses / FULL
    flags = model.flags(clean, **given)
    wanted = {None: model.apply(clean, **given)}
    if case["intervals"] != "no":
        wanted["low"], wanted["high"] = model.interval(clean, 0.9, **given)
    for part, spectra in wanted.items():
        truth = product_of(spectra, flags, case)
        values = read(written, truth.shape[1], part)
        if case["product"] == "srgb":
            values = values.clip(0, 1)
        error = float(np.abs(values - truth).mean() / np.abs(truth).mean())
        assert error < 0.005, part
