"""Variational bounds on mutual information, as losses for torch models.

Each takes an (n, n) matrix in which ``scores[i, j]`` is a critic's score of x_i with
y_j, so the true pairs are on the diagonal. See :doc:`/losses`.
"""

from typing import override

import torch
from torch import Tensor, nn

from ._neural.networks import bounds
from ._neural.networks.critics import split_score_matrix
from ._neural.variational import MINE, SMILE
from ._validation import check_parameters

__all__ = ["DVLoss", "InfoNCELoss", "MINELoss", "NWJLoss", "SMILELoss"]


def _split_scores(scores: Tensor) -> bounds.TensorPair:
    """Validate ``scores``. Return the diagonal and the rest, in float32 or float64."""
    if not isinstance(scores, Tensor):
        raise TypeError(f"scores must be a torch.Tensor; got {type(scores).__name__}.")
    if not scores.is_floating_point():
        raise TypeError(f"scores must have a floating-point dtype; got {scores.dtype}.")
    if scores.ndim != 2 or not scores.shape[0] == scores.shape[1] >= 2:
        raise ValueError(
            "scores must have shape (n, n) with n >= 2, and the true pairs on its "
            f"diagonal; got shape {tuple(scores.shape)}."
        )
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
    return split_score_matrix(scores, len(scores) - 1)


class _BoundLoss[Bound: bounds.DVBound](nn.Module):
    """The mean of an estimator's bound over a batch, without its held-out score cap."""

    def __init__(self, bound: Bound) -> None:
        super().__init__()
        self.bound = bound

    @override
    def forward(self, scores: Tensor) -> Tensor:
        """Return the loss to minimize.

        Parameters
        ----------
        scores : Tensor of shape (n, n)
            The score of x_i with y_j, with the true pairs on the diagonal.

        Returns
        -------
        Tensor
            A scalar: float64 for float64 scores, and otherwise float32.
        """
        return -self.bound.compute_objective(*_split_scores(scores))[0].mean()

    @torch.no_grad()
    def estimate_mi(self, scores: Tensor) -> Tensor:
        """Return the batch's estimate of the MI, without changing any state.

        Parameters
        ----------
        scores : Tensor of shape (n, n)
            The score of x_i with y_j, with the true pairs on the diagonal.

        Returns
        -------
        Tensor
            A scalar in nats, with no gradient. It can be negative.
        """
        return self.bound.evaluate_batch(*_split_scores(scores)).mean()


class DVLoss(_BoundLoss[bounds.DVBound]):
    """Minus the Donsker-Varadhan bound, mean f(x, y) - log mean exp f(x, y').

    It has no minimum once the critic separates a batch's true pairs from the rest, so
    bound the scores, as a cosine similarity over a fixed temperature does.

    Examples
    --------
    >>> import torch
    >>> from sklearn_mi.losses import DVLoss
    >>> DVLoss()(2 * torch.eye(4))
    tensor(-2.)
    """

    def __init__(self) -> None:
        super().__init__(bounds.DVBound())


class NWJLoss(_BoundLoss[bounds.NWJBound]):
    """Minus the Nguyen-Wainwright-Jordan bound, mean f(x, y) - mean exp(f(x, y') - 1).

    The optimal score is 1 plus the log density ratio, so the critic needs an intercept.
    A row's exponential term is continued by its tangent above exp(15).

    Examples
    --------
    >>> import torch
    >>> from sklearn_mi.losses import NWJLoss
    >>> NWJLoss()(2 * torch.eye(4))
    tensor(-1.6321)
    """

    def __init__(self) -> None:
        super().__init__(bounds.NWJBound())


class InfoNCELoss(_BoundLoss[bounds.InfoNCEBound]):
    """Minus the contrastive bound: the cross-entropy of each row, minus log n.

    The estimate cannot exceed log n.

    Examples
    --------
    >>> import torch
    >>> from sklearn_mi.losses import InfoNCELoss
    >>> InfoNCELoss()(2 * torch.eye(4))
    tensor(-1.0455)
    """

    def __init__(self) -> None:
        super().__init__(bounds.InfoNCEBound())


class MINELoss(_BoundLoss[bounds.MINEBound]):
    """The value of :class:`DVLoss`, with a less biased gradient.

    The gradient divides by a moving average of the negatives' mean exponential. Each
    call in training mode updates that average, which is in ``state_dict()``. In
    evaluation mode it stays fixed, and the gradient is that of :class:`DVLoss`.

    Parameters
    ----------
    ema_decay : float, default=0.9
        The decay of the moving average, from 0 to under 1.

    Examples
    --------
    >>> import torch
    >>> from sklearn_mi.losses import MINELoss
    >>> MINELoss(ema_decay=0.99)(2 * torch.eye(4))
    tensor(-2.)
    """

    def __init__(self, *, ema_decay: float = 0.9) -> None:
        parameters = {"ema_decay": ema_decay}
        check_parameters("MINELoss", parameters, MINE._parameter_constraints)
        super().__init__(bounds.MINEBound(float(ema_decay)))

    @override
    def forward(self, scores: Tensor) -> Tensor:
        if self.training and self.bound.log_average.element_size() < 4:
            self.bound.float()  # half precision would round the decay away
        return super().forward(scores)

    @override
    def extra_repr(self) -> str:
        return f"ema_decay={self.bound.decay}"


class SMILELoss(_BoundLoss[bounds.SMILEBound]):
    """The Jensen-Shannon loss, which classifies pairs as true or mismatched.

    The loss is not minus the estimate. ``estimate_mi`` returns the Donsker-Varadhan
    value with clipped negatives, which has no maximum and so cannot be trained on. The
    optimal score is the log density ratio, so the critic needs an intercept.

    Parameters
    ----------
    tau : float, optional
        ``estimate_mi`` clips the scores of negatives to [-tau, tau]. The default is
        that of :class:`~sklearn_mi.SMILE`: about the highest score of the true pairs,
        and at least 5.

    Examples
    --------
    >>> import torch
    >>> from sklearn_mi.losses import SMILELoss
    >>> loss, scores = SMILELoss(tau=1.0), 2 * torch.eye(4)
    >>> loss(scores), loss.estimate_mi(scores)
    (tensor(0.8201), tensor(2.))
    """

    def __init__(self, *, tau: float | None = None) -> None:
        check_parameters("SMILELoss", {"tau": tau}, SMILE._parameter_constraints)
        super().__init__(bounds.SMILEBound(None if tau is None else float(tau)))

    @override
    def extra_repr(self) -> str:
        return f"tau={self.bound.tau}"
