"""One gradient step."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .base import Batch, MINetwork


class GradientStep:
    """Trains ``network`` on one batch, without waiting for the device.

    ``on_gradients(batch)`` runs between the backward pass and the update.
    """

    def __init__(
        self,
        network: MINetwork,
        optimizer: torch.optim.Optimizer,
        max_grad_norm: float | None,
        on_gradients: Callable[[Batch], None] | None = None,
    ) -> None:
        self.network, self.optimizer = network, optimizer
        self.max_grad_norm, self.on_gradients = max_grad_norm, on_gradients
        self.weights: list[Tensor] = [*network.parameters()]

    def __call__(self, batch: Batch, rate_divisor: float) -> Tensor:
        """Return the loss, followed by the MI estimate if the network gives one.

        The learning rate is divided by ``rate_divisor`` only during the update, because
        a scheduler would overwrite a lasting change.
        """
        for weight in self.weights:
            weight.grad = None
        losses, estimate = self.network(*batch)
        loss = losses.sum() / len(losses)
        loss.backward()
        if self.max_grad_norm:
            nn.utils.clip_grad_norm_(self.weights, self.max_grad_norm, foreach=True)
        if self.on_gradients is not None:
            self.on_gradients(batch)
        (group,) = self.optimizer.param_groups
        rate = group["lr"]
        group["lr"] = rate / rate_divisor
        self.optimizer.step()
        group["lr"] = rate
        return torch.stack([t.detach() for t in (loss, estimate) if t is not None])
