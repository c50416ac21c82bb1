"""What Lin and Finlayson published for ICVL (Sensors 21(16):5586, 2021, Tables 3 to 5)."""

import hashlib
import json

from fastsr.evaluation.results import Evaluation

GROUPS = "8c3a26b47b1c335f"
"""The ``digest_of`` their four groups of scenes."""
METHODS = ("ls", "ls-pc", "rels", "relad")
MINUTE = 60
HOUR = 3600
ABOUT = (
    "These are the groups of Lin and Finlayson (Sensors 21(16):5586, 2021), so their published figures are "
    "shown in brackets. Their times are from an Intel Core i7-9700, and a GPU for training HSCNN-R."
)
OTHER_RECIPE = " This run used fastsr's own recipe; --paper follows theirs."
DEPARTURES = (
    "channels",
    "illuminant",
    "lights",
    "noise",
    "bits",
    "stops",
    "crop",
    "order",
    "intercept",
    "centres",
    "anchors",
)
"""The options that make it another experiment."""

FIGURES: dict[str, dict[str, tuple[float | None, ...]]] = {
    "mrae": {
        "lr": (0.0624, 0.0605, 0.0563, 0.0536),
        "rpr": (0.0469, 0.0431, 0.0418, 0.0471),
        "aplus": (0.0387, 0.0375, 0.0360, 0.0349),
        "rbfn": (0.0206, 0.0203, 0.0198, 0.0203),
        "pr": (0.0195, 0.0193, 0.0188, 0.0192),
    },
    "mrae_p99": {
        "lr": (0.1695, 0.1779, 0.1409, 0.1656),
        "rpr": (0.1548, 0.1498, 0.1294, 0.1432),
        "aplus": (0.1526, 0.1428, 0.1350, 0.1402),
        "rbfn": (0.0789, 0.0793, 0.0740, 0.0799),
        "pr": (0.0710, 0.0709, 0.0703, 0.0734),
    },
    "t": {
        "lr": (9.46, 9.54, 4.18, None),
        "rpr": (7.70, 2.65, None, 13.28),
        "aplus": (6.93, 7.19, 7.69, None),
        "rbfn": (4.42, 3.01, None, 5.33),
        "pr": (4.59, 4.18, None, 4.33),
    },
    "training_seconds": {
        "lr": (6.7 * MINUTE, 6.1 * MINUTE, 6.2 * MINUTE, 36.0 * HOUR),
        "rpr": (17.0 * MINUTE, 16.9 * MINUTE, 35.9 * MINUTE, 47.8 * HOUR),
        "aplus": (26.9 * MINUTE, 52.8 * MINUTE, 54.6 * MINUTE, 46.2 * HOUR),
        "rbfn": (1.0 * HOUR, 1.0 * HOUR, 1.2 * HOUR, 36.8 * HOUR),
        "pr": (15.1 * MINUTE, 15.4 * MINUTE, 42.2 * MINUTE, 44.6 * HOUR),
    },
    "seconds": {
        "lr": (3.3, 3.3, 3.3, 3.3),
        "rpr": (10.8, 10.8, 10.8, 10.9),
        "aplus": (1.5 * MINUTE,) * 4,
        "rbfn": (7.0, 7.0, 7.0, 7.0),
        "pr": (9.8, 10.0, 10.0, 9.8),
    },
}
HSCNN_R = {"mrae": 0.0173, "mrae_p99": 0.0653, "training_seconds": 35.5 * HOUR, "seconds": 3.4 * MINUTE}
"""Their reference network, which was trained on a GPU."""


def digest_of(groups: list[list[str]]) -> str:
    """The same for any spelling of the names' case, and any order that gives the same four trials."""
    a, b, c, d = (sorted(name.casefold() for name in group) for group in groups)
    return hashlib.sha256(json.dumps(sorted([sorted([a, b]), sorted([c, d])])).encode()).hexdigest()[:16]


def is_their_experiment(evaluation: Evaluation) -> bool:
    settings = evaluation.settings
    return (
        bool(evaluation.groups)
        and digest_of(evaluation.groups) == GROUPS
        and len(evaluation.wavelengths) == 31
        and settings["camera"] == "cie1964"
        and not any(settings.get(option) for option in DEPARTURES)
    )
