"""Shield the networks from the caller's torch settings."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


class _Float32Default:
    """Sets the default dtype. All threads share it, so the last to exit restores it."""

    def __init__(self) -> None:
        self.lock, self.entry_count = threading.Lock(), 0
        self.caller_dtype: torch.dtype | None = None

    def __enter__(self) -> None:
        with self.lock:
            self.entry_count += 1
            if (dtype := torch.get_default_dtype()) != torch.float32:
                self.caller_dtype = dtype
                torch.set_default_dtype(torch.float32)

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.entry_count -= 1
            if self.entry_count == 0 and self.caller_dtype is not None:
                torch.set_default_dtype(self.caller_dtype)
                self.caller_dtype = None


_FLOAT32_DEFAULT = _Float32Default()


@contextmanager
def use_torch_defaults() -> Iterator[None]:
    """Run the body with gradients and without autocast, with float32 CPU defaults."""
    with _FLOAT32_DEFAULT, ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        accelerator = torch.accelerator.current_accelerator() or torch.device("cpu")
        for device_type in filter(torch.is_autocast_enabled, {"cpu", accelerator.type}):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        # A device context slows every operation, so it is entered only if needed.
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        yield


@contextmanager
def seed_gpu(device: torch.device) -> Iterator[None]:
    """Give a CUDA device's generator the CPU's seed, and restore it afterwards."""
    if device.type != "cuda":
        yield
        return
    generator = torch.cuda.default_generators[device.index]
    state = generator.get_state()
    generator.manual_seed(torch.initial_seed())
    try:
        yield
    finally:
        generator.set_state(state)
