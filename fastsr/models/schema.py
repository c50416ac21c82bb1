"""What a model file holds, as docs/model-file.md describes it. Feature maps' records stand in their table."""

from fastsr.models.kinds import MODELS
from fastsr.models.packing import Record, Schema

FORMAT = 2

MODEL = Record(
    "model",
    "fastsr.models.model:Model",
    (
        "wavelengths",
        "coefficients",
        "gamma",
        "predictor",
        "safeguard",
        "camera",
        "capture",
        "white",
        "mixing",
        "reduction",
        "encoding",
        "scale",
        "float_scale",
        "response_range",
        "units",
        "quantity",
        "palette",
        "error_table",
        "settings",
        "training",
        "version",
    ),
    attributes={"response_range": "range"},
)

SCHEMA = Schema(
    [
        MODEL,
        Record(
            "camera",
            "fastsr.optics.camera:Camera",
            ("name", "curves", "encoding", "channel_names", "illuminant", "unlit", "adaptation"),
        ),
        Record("adaptation", "fastsr.optics.adaptation:Adaptation", ("curves", "wavelengths", "lamps")),
        Record("capture", "fastsr.models.description:Capture", ("stack", "dark", "flat", "saturation")),
        Record(
            "safeguard",
            "fastsr.models.safeguard:Safeguard",
            ("ceiling", "brightest", "tame", "reach", "dark"),
        ),
        Record(
            "regression", "fastsr.models.regression:Regression", ("features", "coefficients", "precision")
        ),
        Record("anchored", "fastsr.models.anchored:Anchored", ("guide", "anchors", "maps", "precision")),
        Record("region", "fastsr.models.guard:Region", ("ellipsoid", "facets", "hollow")),
        Record(
            "palette",
            "fastsr.models.trust.palette:Palette",
            ("axes", "log_density", "typical", "unfamiliar", "dark"),
        ),
        Record("colour_axes", "fastsr.models.trust.palette:ColourAxes", ("balance", "axes", "origin")),
        Record(
            "error_table",
            "fastsr.models.trust.error_table:ErrorTable",
            ("table", "darkest", "brightest", "least", "tails", "quantiles"),
        ),
        *(kind.record for kind in MODELS.values()),
    ]
)
