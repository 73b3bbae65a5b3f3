"""The built-in stopping rule, plateau schedule and recovery from divergence."""

import numpy as np
from torch import Tensor, nn

from ..._typing import Array
from ..config import CONFIG

MAX_ROLLBACKS = 6


class BestWeights:
    """The weights of each submodel at its lowest loss, and the rollbacks to them.

    ``losses`` has the validation loss of each submodel. The initial weights compete
    too, so a network that only overfits is discarded.
    """

    def __init__(self, submodels: list[nn.Module], losses: Array) -> None:
        self.submodels, self.rollback_count = submodels, 0
        self.weights = [_copy_weights(submodel) for submodel in submodels]
        self.losses: Array = np.nan_to_num(losses, nan=np.inf)

    def keep_weights(self, losses: Array, is_forced: bool) -> None:
        """Store the weights of the submodels that improved, or all if ``is_forced``."""
        for k in np.flatnonzero((losses < self.losses) | is_forced):
            self.losses[k] = losses[k]
            self.weights[k] = _copy_weights(self.submodels[k])

    def restore_weights(self) -> None:
        for submodel, weights in zip(self.submodels, self.weights, strict=True):
            submodel.load_state_dict(weights)

    def has_diverged(self, losses: Array) -> bool:
        best = self.losses.sum()
        has_jumped = losses.sum() > best + abs(best) + CONFIG.divergence_margin
        can_roll_back = self.rollback_count < MAX_ROLLBACKS
        return bool(np.isnan(losses).any() or (has_jumped and can_roll_back))

    def roll_back_weights(self, learning_rate: float) -> None:
        """Undo a diverged epoch. ``learning_rate`` is the estimator's parameter."""
        self.rollback_count += 1
        self.restore_weights()
        if self.rollback_count > MAX_ROLLBACKS:
            raise make_divergence_error(learning_rate)


class PlateauCounter:
    """Counts the epochs since the best loss last fell by more than ``tolerance``."""

    def __init__(self, loss: float, tolerance: float) -> None:
        self.reference_loss, self.tolerance, self.stalled_count = loss, tolerance, 0

    def count_epoch(self, best_loss: float) -> float:
        """Return the factor on the learning rate after this epoch."""
        self.stalled_count += 1
        if best_loss < self.reference_loss - self.tolerance:
            self.reference_loss, self.stalled_count = best_loss, 0
        is_due = self.stalled_count and self.stalled_count % 2 == 0
        return CONFIG.plateau_factor if is_due else 1.0


def make_divergence_error(learning_rate: float) -> FloatingPointError:
    return FloatingPointError(
        f"Training diverged: the loss overflows from learning_rate={learning_rate:g}, "
        "and at lower rates too. Lower it further, keep rank=True so that the inputs "
        "are bounded, and check that a critic returns finite scores."
    )


def _copy_weights(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}
