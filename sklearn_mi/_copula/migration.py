"""Convert the fitted state of GaussianCopula from format version 1."""

from .._migrations import PickledState
from .components import CopulaComponent, CopulaState
from .encoding import CopulaEncoder
from .model import GroupedGaussian, LocationModel

# In the order of the fields of CopulaEncoder.
_ENCODER_KEYS = "is_label", "gaps", "levels", "groups", "maps", "n_rows", "centre"


def convert_state(state: PickledState) -> CopulaState:
    """Remove ``_parts`` and ``_patterns`` from ``state``, and return them as one."""
    components = {}
    for key, part in state.pop("_parts").items():
        old = part["model"]
        x, y, joint = (
            GroupedGaussian(counts, fit["means"], fit["whitener"], fit["log_scale"])
            for counts, fit in zip(old["counts"], old["gaussians"], strict=True)
        )
        model = LocationModel(old["axes"][0], old["axes"][1], x, y, joint, old["cells"])
        encoders = [CopulaEncoder(*map(p.get, _ENCODER_KEYS)) for p in part["plans"]]
        components[key] = CopulaComponent(encoders[0], encoders[1], model, excess=0.0)
    return CopulaState(state.pop("_patterns"), components)
