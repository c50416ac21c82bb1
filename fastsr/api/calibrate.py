"""``fastsr calibrate``: from photographs of a chart to a model."""

import os
from contextlib import suppress
from typing import Any

import numpy as np

from fastsr.api.scoring_options import several
from fastsr.capture.capture_plan import plan_capture
from fastsr.capture.names import Stack
from fastsr.charts.accuracy import ChartErrors
from fastsr.charts.calibration import Calibration, better_encoding, calibrate_on, remark_on_faults
from fastsr.charts.chart import CLASSIC, GridSize, grid_of, has_variables, load_chart, parse_grid
from fastsr.charts.chart_reader import ChartReader
from fastsr.charts.chart_report import chart_page
from fastsr.charts.geometry import GivenCorners, parse_corners
from fastsr.charts.locating import ChartPicture, find_patches, patches_at
from fastsr.charts.patches import Patches
from fastsr.choices import ENCODINGS, check_choice
from fastsr.errors import FastsrError
from fastsr.evaluation.report.calls import check_report, words_of_call
from fastsr.io.finding import Inputs, absolute
from fastsr.io.outputs import check_writable, written_aside
from fastsr.io.source import Hints, check_positive
from fastsr.io.tables.columns import Columns, parse_columns
from fastsr.optics.wavelengths import Wavelengths, resampled_bands
from fastsr.progress import log


def calibrate(
    shots: Inputs,
    output: str | os.PathLike[str] | None = "model.npz",
    *,
    chart: str | os.PathLike[str],
    grid: GridSize | None = None,
    corners: GivenCorners | None = None,
    columns: Columns | None = None,
    resample: Wavelengths | None = None,
    stack: Stack | None = None,
    dark: Inputs | None = None,
    flat: Inputs | None = None,
    encoding: str | None = None,
    scale: float | None = None,
    saturation: float | None = None,
    variable: str | None = None,
    verify: Inputs | None = None,
    verify_chart: str | os.PathLike[str] | None = None,
    verify_grid: GridSize | None = None,
    verify_corners: GivenCorners | None = None,
    report: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> Calibration:
    """Make a model of reflectance from a photograph of a chart.

    The model serves for pictures from the same camera, in the same light and exposure, and needs no white.

    Parameters
    ----------
    shots : path or sequence of paths
        The picture of the chart, or its shots for ``stack``.
    output : path or None, default "model.npz"
        The model file to write. With None, none is.
    chart : "classic" or path
        The ColorChecker Classic, or a table with a reflectance for each patch, row by row.
    grid : str or (rows, columns), optional
        Such as ``"10x14"``. By default 24 patches are 4x6, and 140 are 10x14.
    corners : str or array of shape (4, 2), optional
        The rows and columns, in pixels, of the centres of the first patch, the end of its row, the last
        patch, and the start of the last row. By default a ColorChecker is looked for, with the capture extra.
    columns : str or sequence of str or int, optional
        The columns of the chart's table that are its patches, as for `ingest`.
    resample : str or array of shape (bands,), optional
        The model's bands in nm. By default ``"400:700:10"``.
    stack : str or sequence of str, optional
        Such as ``"A,B"``: join the shots ``x_A`` and ``x_B`` into one picture, with their channels in order.
    dark, flat : path or sequence of paths, optional
        Frames with the lens capped, and of an even white. The model will ask for the same corrections.
    encoding : {"linear", "srgb"}, optional
        Of the shots. It is needed for those with 8 bits or a colour profile.
    scale : float, optional
        The shots' value that means 1.0. By default the file's own, else 255, 65535, or 1 for floats.
    saturation : float, optional
        The value at which the camera clips. By default, full scale.
    variable : str, optional
        The sheet or condition of the chart's spreadsheet or CxF file; else the array, in shots with several.
    verify : path or sequence of paths, optional
        A picture of a second chart, taken in the same way, on which to score the model.
    verify_chart : "classic" or path, optional
        That chart's spectra. It is needed with ``verify``.
    verify_grid, verify_corners : optional
        As ``grid`` and ``corners``, for that chart. By default it is sought where the first one lay, and
        then looked for.
    report : path, optional
        An HTML page to write.
    force : bool, default False
        Replace files that exist.

    Returns
    -------
    Calibration
        The model, where each patch was sampled, and the errors on patches that the fit did not see.

    Raises
    ------
    FastsrError
        If the chart is not found, or the picture does not fit its spectra.

    Examples
    --------
    >>> import numpy as np, fastsr
    >>> nm = np.arange(400, 701, 10)
    >>> patches = 0.4 + 0.3 * np.sin(np.random.default_rng(0).normal(size=(12, 2)) @ [nm / 300, nm * 0 + 2])
    >>> np.savetxt("chart.csv", np.c_[nm, patches.T], delimiter=",")
    >>> np.save("shot.npy", patches[:, [20, 14, 5]].reshape(3, 4, 3).repeat(10, 0).repeat(10, 1))
    >>> corners = [(5, 5), (5, 35), (25, 35), (25, 5)]
    >>> done = fastsr.calibrate("shot.npy", chart="chart.csv", grid="3x4", corners=corners)
    >>> done.model.apply(np.full(3, 0.4)).shape, done.patches[1]["column"]
    ((31,), 15.0)
    """
    arguments = dict(locals())
    check_choice("--encoding", encoding, ENCODINGS)
    check_positive("--scale", scale)
    if bool(verify) != bool(verify_chart) or (not verify and (verify_grid or verify_corners is not None)):
        raise FastsrError(
            "A second chart needs both its picture and its spectra: --verify and --verify-chart."
        )
    _check_outputs(output, report, force)
    bands = resampled_bands(resample)
    points = parse_corners(corners, "--corners")
    second_points = parse_corners(verify_corners, "--verify-corners")
    size = parse_grid(grid, "--grid")
    second_size = parse_grid(verify_grid, "--verify-grid")

    first = load_chart(chart, bands, parse_columns(columns), variable)
    second = None if verify_chart is None else load_chart(verify_chart, bands, (), variable)
    if second and size and not second_size and size[0] * size[1] == len(second):
        second_size = size
        size = None if first.name == CLASSIC else size
    of_shots = None if has_variables(chart) else variable
    hints = Hints(variable=of_shots, srgb=encoding == "srgb", encoding=encoding)
    reader = ChartReader(plan_capture(stack, dark, flat, saturation, hints), encoding, scale, bands)
    picture = reader.open(shots, first, grid_of(first, size, "--grid"))
    patches = (
        find_patches(picture, "--corners") if points is None else patches_at(picture, points, "--corners")
    )
    _check_encoding(picture, patches, encoding)
    result = calibrate_on(picture, patches, reader.pictured(picture))

    if second and verify:
        other = reader.open(verify, second, grid_of(second, second_size, "--verify-grid"))
        result.verification = _verify(result, other, second_points)
    page = None if report is None else chart_page(result, _call(arguments, points, second_points))
    _check_outputs(output, report, force)  # Again: a file may have appeared in the meantime.
    if output is not None:
        result.model.save(output)
        result.output = os.fspath(output)
    if report is not None and page is not None:
        with written_aside(check_report(report, force)) as aside:
            aside.write_bytes(page)
        result.report = os.fspath(report)
    return result


def _check_outputs(
    output: str | os.PathLike[str] | None, report: str | os.PathLike[str] | None, force: bool
) -> None:
    model = None if output is None else check_writable(output, force)
    if report is not None and check_report(report, force) == model:
        raise FastsrError(
            f"The model and the report would both be {model}. Give -o a name that ends in .npz."
        )


def _check_encoding(picture: ChartPicture, patches: Patches, given: str | None) -> None:
    if better := better_encoding(picture, patches, given or "linear"):
        doubt = f"The patches in {picture.source.path} fit their spectra far better with --encoding {better}."
        if given is None:
            raise FastsrError(f"{doubt} Add that, or --encoding linear if you are sure.")
        log.warning("%s", doubt)


def _verify(result: Calibration, picture: ChartPicture, corners: np.ndarray | None) -> ChartErrors:
    if picture.source.shape[2] != result.model.channels:
        raise FastsrError(
            f"{picture.source.path} has {picture.source.shape[2]} channels, and the first chart's picture "
            f"{result.model.channels}. Take both in the same way."
        )
    patches = None if corners is None else patches_at(picture, corners, "--verify-corners")
    if patches is None:
        with suppress(FastsrError):  # One chart is often laid where the other lay.
            patches = patches_at(picture, result.errors.patches.corners, "--corners")
    patches = patches or find_patches(picture, "--verify-corners")
    remark_on_faults(picture, patches)
    return ChartErrors.of(result.model, picture, patches)


def _call(
    arguments: dict[str, Any], corners: np.ndarray | None, verify_corners: np.ndarray | None
) -> list[str]:
    """The command that makes the same page, from any folder."""
    arguments = arguments | {"force": True}
    for name in ("shots", "dark", "flat", "verify"):
        arguments[name] = [absolute(path) for path in several(arguments[name])]
    for name in ("output", "report", "chart", "verify_chart"):
        is_built_in = str(arguments[name]).lower() == CLASSIC
        arguments[name] = arguments[name] if is_built_in else absolute(arguments[name])
    for name, points in (("corners", corners), ("verify_corners", verify_corners)):
        arguments[name] = None if points is None else [f"{row:g},{column:g}" for row, column in points]
    if isinstance(arguments["resample"], np.ndarray):
        arguments["resample"] = arguments["resample"].tolist()
    if arguments["output"] is None:
        del arguments["output"]
    return words_of_call(
        calibrate, arguments, "shots", ("dark", "flat", "verify"), ("corners", "verify_corners")
    )
