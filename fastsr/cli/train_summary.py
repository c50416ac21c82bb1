"""What ``fastsr train`` prints of a model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fastsr.wording import counted

if TYPE_CHECKING:
    from fastsr.models.model import Model


def summary(model: Model, output: object, seconds: float) -> Iterator[str]:
    about = model.describe()
    bands = len(about["wavelengths"])
    size = f"{about['parameters']:,} parameters" if "parameters" in about else f"{about['terms']} terms"
    yield (
        f"Trained {about['name']} ({size}, {about['channels']} channels to {bands} bands) on "
        f"{about['pixels']:,} pixels of {_data_in_words(about['scenes'])} in {seconds:.1f} s. Wrote {output}."
    )
    yield _what_it_takes(model)
    if candidates := about.get("candidates"):
        errors = ", ".join(f"{name} {mrae:.4f}" for name, mrae in candidates.items() if mrae is not None)
        yield (
            f"Chose {about['name']}. The first stays unless one gains clearly more in MRAE than it loses in "
            f"RMSE. Their validation MRAE: {errors}."
        )
    if about["augmented"]:
        yield "Added varied copies of the training spectra, which validated better."
    yield f"Held-out error: {held_out_in_words(about.get('held_out'))}."
    if "steps" in about:
        yield f"It trained for {about['steps']:,} steps, and validated best at step {about['best_step']:,}."
    if "components" in about:
        yield f"Components: {about['components']}."
    if left_out := sum(about.get("left_out", ())):
        share = left_out / about["pixels"] / bands
        yield f"Left out {counted(left_out, 'value')} ({share:.2%}) at or below the floor."
    if any(about["gamma"]):
        low, high = min(about["gamma"]), max(about["gamma"])
        yield f"Gamma: {low:.3g}." if low == high else f"Gamma: {low:.3g} to {high:.3g}, by band."
    if "gap" in about and None not in about["gap"]:
        yield f"Each band's objective is at most {max(about['gap']):.3%} above its optimum."


def held_out_in_words(held_out: dict[str, Any] | None) -> str:
    if held_out is None:
        return "not measured. Name scenes for it with --validate"

    def errors(scores: dict[str, Any]) -> str:
        mrae = "" if scores["mrae"] is None else f"MRAE {scores['mrae']:.4f}, "
        return f"{mrae}RMSE {scores['rmse']:.4g}"

    return f"{errors(held_out)}; linear least squares has {errors(held_out['baseline'])}"


def band_table(model: Model) -> Iterator[str]:
    """What RELAD reports of each band."""
    about = model.describe()
    if "gap" not in about:
        return
    yield f"{'nm':>8} {'gamma':>9} {'objective':>13} {'passes':>7} {'above the optimum':>18}"
    columns = (about[key] for key in ("wavelengths", "gamma", "objective", "passes", "gap"))
    for nm, gamma, objective, passes, gap in zip(*columns, strict=True):
        bound = "unknown" if gap is None else f"at most {gap:.3%}"
        yield f"{nm:8g} {gamma:9.3g} {objective or 0:13.7g} {passes:7} {bound:>18}"


def _data_in_words(scenes: list[str]) -> str:
    from fastsr.training import library

    if tuple(scenes) == library.SCENES:
        return library.LOCATION
    return counted(len(scenes), "scene")


def _what_it_takes(model: Model) -> str:
    """A forgotten --camera, or curves in another order than the pictures', shows nowhere else."""
    pictures = "sRGB pictures" if model.encoding == "srgb" else "linear responses"
    channels = f", with the channels {', '.join(model.channel_names)}" if model.channel_names else ""
    if (camera := model.camera) is None:
        return f"It takes {pictures} like the store's measured ones{channels}."
    light = f" The training scenes were lit by {camera.illuminant}." if camera.illuminant else ""
    if model.needs_white:
        light = " It serves any light, given each picture's white, as with apply --white or --card."
    return f"It takes {pictures} of the camera {camera.name}{channels}.{light}"
