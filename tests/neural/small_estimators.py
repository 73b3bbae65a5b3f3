"""Every neural estimator, configured to fit a few hundred rows quickly."""

import torch

from sklearn_mi import (
    DV,
    MINE,
    NWJ,
    SMILE,
    AutoregressiveMI,
    CombinedMI,
    EmbeddingMI,
    FlowMI,
    InfoNCE,
)

STREAMING_CLASSES = [DV, NWJ, InfoNCE, MINE, SMILE, FlowMI, CombinedMI]
STACKED_CLASSES = [AutoregressiveMI, EmbeddingMI]
CLASSES = STREAMING_CLASSES + STACKED_CLASSES


def make_small_estimator(cls, **params):
    if cls is CombinedMI:
        sizes = {
            "smile": make_small_estimator(SMILE),
            "flow": make_small_estimator(FlowMI),
        }
    elif cls in STACKED_CLASSES:
        sizes = {"hidden_size": 4, "max_steps": 5}
    else:
        sizes = {"hidden_layer_sizes": (4,), "batch_size": 32, "max_epochs": 3}
    return cls(**sizes | {"cv": 2, "random_state": 0} | params)


def list_components(estimator):
    """Return the estimators that train the networks."""
    is_combined = isinstance(estimator, CombinedMI)
    return [estimator.smile_, estimator.flow_] if is_combined else [estimator]


class DropoutCritic(torch.nn.Bilinear):
    """Depends on torch's generator, default dtype and default device."""

    def __init__(self, x_width, y_width):
        super().__init__(x_width, y_width, 1)

    def forward(self, x, y):
        x = x @ torch.eye(x.shape[1]).to(x.device)
        return super().forward(torch.dropout(x, 0.1, self.training), y)
