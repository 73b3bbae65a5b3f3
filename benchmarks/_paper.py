"""The set-up and the published figures of Shin and Kim (2024), which is CC BY 4.0."""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from sklearn_mi import DV, MINE, NWJ, SMILE, CombinedMI, FlowMI, InfoNCE
from sklearn_mi.preprocessing import (
    CircularShift,
    DiagonalScaler,
    ExponentTransformer,
    LogTransformer,
)


class Case(NamedTuple):
    """A column of Figure 3. ``width_factor`` multiplies the neurons of each layer."""

    width_factor: int
    batch_size: int


class RunKey(NamedTuple):
    name: str
    transform: str = "raw"
    bins: int = 20
    case: int = 1
    seed: int = 0


CASES = {1: Case(1, 128), 2: Case(2, 128), 3: Case(1, 256), 4: Case(2, 256)}
VARIATIONAL = {cls.__name__: cls for cls in (DV, NWJ, InfoNCE, MINE, SMILE)}
NAMES = (*VARIATIONAL, "FlowMI", "CombinedMI")
TRANSFORMS = ("raw", "logarithm", "squaring", "scaling", "shift")
TABLE_LEVELS = (4, 12, 20)

# Bias, then standard deviation, at each of TABLE_LEVELS: Tables 1 and 2. NaN is a cell
# that was illegible in the text that these were copied from.
PUBLISHED = {
    ("NWJ", "raw"): ((-0.72, -5.39, -15.39), (0.34, 4.93, 17.86)),
    ("NWJ", "logarithm"): ((-0.93, -6.69, -10.79), (0.23, 21.6, 8.06)),
    ("NWJ", "squaring"): ((-1.41, -8.16, -15.0), (0.24, 7.2, 5.26)),
    ("NWJ", "scaling"): ((-1.6, -7.17, -22.29), (0.21, 3.53, 29.52)),
    ("NWJ", "shift"): ((-0.72, -4.75, -22.89), (0.27, 3.21, 29.68)),
    ("InfoNCE", "raw"): ((-0.84, -7.19, -15.15), (0.16, 0.03, 0.01)),
    ("InfoNCE", "logarithm"): ((-0.97, -7.19, -15.15), (0.15, 0.03, 0.01)),
    ("InfoNCE", "squaring"): ((-1.26, -7.21, -15.15), (0.16, 0.04, 0.01)),
    ("InfoNCE", "scaling"): ((-1.29, -7.21, -15.15), (0.16, 0.04, 0.01)),
    ("InfoNCE", "shift"): ((-0.86, -7.19, -15.15), (0.15, 0.03, 0.01)),
    ("MINE", "raw"): ((-0.57, -2.92, -6.12), (0.25, 1.08, 2.44)),
    ("MINE", "logarithm"): ((-0.73, -3.2, -5.81), (0.24, 1.02, 2.3)),
    ("MINE", "squaring"): ((-1.2, np.nan, -10.67), (0.22, 0.96, 2.45)),
    ("MINE", "scaling"): ((-1.5, -4.64, -11.28), (0.2, 1.07, 2.72)),
    ("MINE", "shift"): ((-0.65, -3.11, -5.72), (0.31, 1.34, 2.32)),
    ("SMILE", "raw"): ((-0.14, -1.51, -4.39), (0.29, 0.71, 1.34)),
    ("SMILE", "logarithm"): ((-0.39, -1.67, -3.99), (0.23, 0.49, 1.04)),
    ("SMILE", "squaring"): ((-0.83, -2.34, -5.29), (0.27, 0.63, 1.34)),
    ("SMILE", "scaling"): ((-1.19, -2.85, -6.55), (0.26, 0.71, 1.13)),
    ("SMILE", "shift"): ((-0.14, -1.32, -4.23), (0.28, 0.64, 1.47)),
    ("FlowMI", "raw"): ((-1.72, -0.92, -0.63), (0.33, 0.38, 0.38)),
    ("FlowMI", "logarithm"): ((-0.7, -0.81, -0.76), (0.24, 0.32, 0.36)),
    ("FlowMI", "squaring"): ((-3.4, -0.26, 0.61), (0.79, 0.85, 0.85)),
    ("FlowMI", "scaling"): ((-3.83, -2.07, -1.32), (0.43, 0.44, 0.44)),
    ("FlowMI", "shift"): ((-1.83, -1.06, -0.71), (0.32, 0.37, 0.4)),
    ("CombinedMI", "raw"): ((-0.14, -0.94, -0.63), (0.29, 0.45, 0.38)),
    ("CombinedMI", "logarithm"): ((-0.39, -1.1, -0.76), (0.23, 0.37, 0.36)),
    ("CombinedMI", "squaring"): ((-0.83, -0.28, 0.61), (0.27, 0.84, 0.85)),
    ("CombinedMI", "scaling"): ((-1.19, -2.07, -1.32), (0.26, 0.44, 0.44)),
    ("CombinedMI", "shift"): ((-0.14, -1.32, -0.71), (0.28, 0.64, 0.4)),
}


def make_transform(name, n_bins):
    """The paper gives only the gains' condition number; these are centred on 1."""
    return {
        "raw": FunctionTransformer(),
        "logarithm": LogTransformer(),
        "squaring": ExponentTransformer(2),
        "scaling": DiagonalScaler(np.logspace(-1.5, 1.5, n_bins)),
        "shift": CircularShift(10),
    }[name]


def make_paper_estimator(
    name, *, n_negatives=None, width_factor=1, batch_size=128, seed=0, device="cpu"
):
    """Return the estimator of section 3.2, with ``width_factor`` times the neurons."""
    shared = {
        "activation": "relu",
        "gaussian_start": False,
        "batch_size": batch_size,
        "learning_rate": 5e-4,
        "max_grad_norm": None,
        "rank": False,
        "standardize": False,
        "device": device,
        "random_state": seed,
    }
    flow = FlowMI(
        hidden_layer_sizes=(100 * width_factor,) * 2,
        n_couplings=6,
        n_components=1,
        share_marginal=False,
        **shared,
    )
    critic = shared | {
        "critic": "joint",
        "hidden_layer_sizes": (256 * width_factor,) * 2,
        "n_negatives": n_negatives or batch_size - 1,
    }
    smile = SMILE(tau=1.0, **critic)
    estimators = {key: cls(**critic) for key, cls in VARIATIONAL.items()}
    # The paper gives no decay. With the default, training diverges at 12 nats.
    estimators["MINE"].set_params(ema_decay=0.99)
    combined = CombinedMI(smile=smile, flow=flow)
    return (estimators | {"SMILE": smile, "FlowMI": flow, "CombinedMI": combined})[name]
