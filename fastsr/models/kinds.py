"""The one table of models: each one's name, its feature map, its options and its record in a model file."""

from dataclasses import dataclass

from fastsr.models.features import FeatureMap
from fastsr.models.lattice import Lattice
from fastsr.models.packing import Record
from fastsr.models.polynomial import Polynomial
from fastsr.models.rbfn import RadialBasis
from fastsr.models.root_polynomial import RootPolynomial


@dataclass(frozen=True)
class Kind:
    label: str
    features: type[FeatureMap]
    record: Record
    options: tuple[str, ...] = ()
    """Those of the options of `train` that are for some models only, and that it has a use for."""
    anchors: int = 0
    neighbours: int = 0
    guide: tuple[str, str] | None = None
    """The model and method whose estimate picks the anchor. Without one, the responses do."""
    augmentable: bool = False
    """The papers' models stay as the papers have them."""
    trained_by: str | None = None
    """``module:function``, for a model that is no regression. Its features are then those of its start."""


_DENSE = ("channels", "guard", "mixing", "unmixing")
_POLYNOMIAL = Record(
    "polynomial",
    "fastsr.models.polynomial:Polynomial",
    (*_DENSE, "order", "intercept", "whitening", "colouring"),
)
_ROOTS = Record("roots", "fastsr.models.root_polynomial:RootPolynomial", (*_DENSE, "order", "intercept"))
_GAUSSIANS = Record("gaussians", "fastsr.models.rbfn:RadialBasis", (*_DENSE, "centres", "width"))
_LATTICE = Record("lattice", "fastsr.models.lattice:Lattice", ("nodes", "balance", "placement", "trend"))

_LOCAL = ("anchors", "neighbours")
MODELS = {
    "lr": Kind("LR", Polynomial, _POLYNOMIAL, ("intercept",)),
    "rpr": Kind("RPR", RootPolynomial, _ROOTS, ("order", "intercept")),
    "aplus": Kind("A+", Polynomial, _POLYNOMIAL, _LOCAL, anchors=1024, neighbours=8192),
    "rbfn": Kind("RBFN", RadialBasis, _GAUSSIANS, ("centres",)),
    "pr": Kind("PR", Polynomial, _POLYNOMIAL, ("order", "intercept")),
    "aplusplus": Kind(
        "A++", Polynomial, _POLYNOMIAL, _LOCAL, anchors=8192, neighbours=1024, guide=("pr", "rels")
    ),
    "lattice": Kind("Lattice", Lattice, _LATTICE, ("nodes",), augmentable=True),
    "hscnn-r": Kind(
        "HSCNN-R",
        Polynomial,
        Record("network", "fastsr.network.predictor:Network", ("weights", "precision")),
        ("blocks", "filters", "steps", "patch_size", "batch_size"),
        trained_by="fastsr.network.training:train_network",
    ),
}
REGRESSIONS = tuple(name for name, kind in MODELS.items() if kind.trained_by is None)
