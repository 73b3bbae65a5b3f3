"""The wall time of the neural estimators on the CPU and on a CUDA GPU."""

import argparse
import platform
import time

import numpy as np
import torch
from sklearn.callback import FitCallback

import sklearn_mi
from sklearn_mi.datasets import make_power_spectra

from ._paper import make_paper_estimator
from ._tools import print_header, print_row

MI, ROW_COUNT, PAPER_STEPS = 4, 30_000, 200
NAMES = "SMILE", "InfoNCE", "FlowMI", "EmbeddingMI", "AutoregressiveMI", "paper"


class EpochTimer(FitCallback):
    """Times each epoch. An epoch ends by reading its losses, which waits for a GPU."""

    def setup(self, estimator, context):
        self.seconds = []

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        self.start = time.perf_counter()

    def on_fit_task_end(self, estimator, context):
        if context.task_name == "epoch":
            self.seconds.append(time.perf_counter() - self.start)


def measure_training(name, device, row_count):
    """Return the estimate, the seconds in all, and the median epoch's milliseconds.

    "paper" streams the paper's SMILE on all pairs, and any other name is a default fit.
    """
    if name == "paper":
        estimator = make_paper_estimator("SMILE")
        row_count = min(row_count, PAPER_STEPS * estimator.batch_size)
    else:
        estimator = getattr(sklearn_mi, name)()
    X, Y, _ = make_power_spectra(row_count, mi=MI, random_state=0)
    estimator.set_params(device=device, random_state=0).set_callbacks(
        timer := EpochTimer()
    )
    start = time.perf_counter()
    (estimator.partial_fit if name == "paper" else estimator.fit)(X, Y)
    return estimator.mi_, time.perf_counter() - start, 1000 * np.median(timer.seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=["cpu", "cuda"])
    parser.add_argument("--estimators", nargs="+", default=NAMES)
    arguments = parser.parse_args()
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"Python {platform.python_version()}, torch {torch.__version__}, {gpu}")
    print_header("estimator", "device", "estimate", "seconds", "ms per epoch")
    for name in arguments.estimators:
        for device in arguments.devices:
            measure_training(name, device, 256)  # loads torch's modules and kernels
            print_row(name, device, *measure_training(name, device, ROW_COUNT))


if __name__ == "__main__":
    main()
