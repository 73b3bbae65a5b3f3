"""Read the outputs of a module's layers without changing its state."""

import random
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from .._typing import Array, UserInput

_MAX_STORED_WIDTH = 2048


def read_activations(
    module: nn.Module, names: list[str], X: UserInput, batches: list[Array]
) -> list[Array]:
    """Return each named layer's (n_rows, width) output on the ``batches`` of X."""
    layers = dict(module.named_modules(remove_duplicate=False))
    unknown = [name for name in names if name not in layers]
    if unknown:
        raise ValueError(f"No layers named {unknown}; there are {list(layers)[1:]}.")
    outputs: list[list[Tensor]] = [[] for _ in names]
    template = next(module.parameters(), torch.zeros(()))
    with ExitStack() as stack:
        stack.enter_context(preserve_module_state(module))
        for name, stored in zip(names, outputs, strict=True):
            hook = partial(_store_output, stored)
            stack.enter_context(layers[name].register_forward_hook(hook))
        for batch_count, rows in enumerate(batches, start=1):
            batch = _select_batch(X, rows, template)
            module(**batch) if isinstance(batch, dict) else module(batch)
            for name, stored in zip(names, outputs, strict=True):
                if len(stored) != batch_count or len(stored[-1]) != len(rows):
                    raise ValueError(
                        f"Layer {name!r} must run once in a forward pass, and return "
                        "a row for each sample. Give each use of a shared layer its "
                        "own module, and put the batch axis first."
                    )
    return [torch.cat(stored).numpy() for stored in outputs]


@contextmanager
def preserve_module_state(module: nn.Module) -> Iterator[None]:
    """Evaluate ``module``, then restore its modes and the global random states."""
    modes = [(part, part.training) for part in module.modules()]
    gpus = {p.device.index for p in module.parameters() if p.is_cuda}
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.no_grad(), torch.random.fork_rng(gpus):
            module.eval()
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        for part, training in modes:
            part.training = training


def _select_batch(X: UserInput, rows: Array, template: Tensor) -> UserInput:
    """Return ``rows`` of X as new tensors, on the device of ``template``."""
    if isinstance(X, Mapping):
        return {key: _select_batch(value, rows, template) for key, value in X.items()}
    if isinstance(X, list | tuple):
        return [_select_batch(value, rows, template) for value in X]
    if sparse.issparse(X):
        tensor = torch.from_numpy(X.tocsr()[rows].toarray())
    else:
        values: UserInput = X if torch.is_tensor(X) else np.asarray(X)
        tensor = torch.as_tensor(values[rows])
    dtype = template.dtype if tensor.is_floating_point() else tensor.dtype
    return tensor.to(template.device, dtype)


def _store_output(
    stored: list[Tensor], _layer: object, _inputs: object, output: UserInput
) -> None:
    output = output[0] if isinstance(output, tuple | list) else output
    # A copy, or an in-place activation would overwrite it.
    flat = output.reshape(len(output), -1).to("cpu", torch.float32, copy=True)
    is_wide = flat.shape[1] > _MAX_STORED_WIDTH
    stored.append(_apply_count_sketch(flat) if is_wide else flat)


def _apply_count_sketch(flat: Tensor) -> Tensor:
    """Sum the units into fewer columns with random signs, which preserves distances."""
    width = flat.shape[1]
    generator = torch.Generator().manual_seed(0)
    column = torch.randperm(width, generator=generator) % _MAX_STORED_WIDTH
    flat *= torch.randint(2, (width,), generator=generator) * 2 - 1
    return flat.new_zeros(len(flat), _MAX_STORED_WIDTH).index_add_(1, column, flat)
