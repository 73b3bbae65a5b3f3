"""Reproduce Shin and Kim (2024): the stepped schedule, Tables 1-2 and Figures 1-4.

Each run is saved under ``build/neural_paper``. The tables and the figures show every
run saved so far; CombinedMI's run also gives SMILE's and FlowMI's.
"""

import argparse
import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import torch

from sklearn_mi import SaturationWarning
from sklearn_mi.datasets import make_power_spectra

from ._paper import (
    CASES,
    NAMES,
    PUBLISHED,
    TABLE_LEVELS,
    TRANSFORMS,
    RunKey,
    make_paper_estimator,
    make_transform,
)
from ._paper_figures import draw_figures
from ._tools import print_header, print_row

RUN_DIRECTORY = Path("build/neural_paper")
MI_PER_BIN = (0.2, 0.4, 0.6, 0.8, 1.0)
STEPS_PER_CALL = 2500


def stream_batches(estimator, key, step_count):
    """Feed ``step_count`` new batches at each level of MI. Return each step's truth."""
    rng, truth = np.random.RandomState(key.seed), []
    transformer = make_transform(key.transform, key.bins)
    for bin_mi, start in product(MI_PER_BIN, range(0, step_count, STEPS_PER_CALL)):
        mi = round(key.bins * bin_mi)
        n_rows = min(STEPS_PER_CALL, step_count - start) * CASES[key.case].batch_size
        X, Y, _ = make_power_spectra(n_rows, n_bins=key.bins, mi=mi, random_state=rng)
        if not truth:
            transformer.fit(Y)
        estimator.partial_fit(X, transformer.transform(Y))
        truth += [mi] * (len(estimator.trace_) - len(truth))
    return truth


def save_run(key, estimator, truth, options):
    record = {
        "key": key,
        "steps": options.steps,
        "negatives": "" if key.name == "FlowMI" else options.negatives or "all",
        "truth": truth,
        "trace": estimator.trace_.tolist(),
        "smoothed": estimator.smoothed_trace_.tolist(),
    }
    (RUN_DIRECTORY / f"{'-'.join(map(str, key))}.json").write_text(json.dumps(record))


def run_case(key, options):
    estimator = make_paper_estimator(
        key.name,
        n_negatives=options.negatives,
        seed=key.seed,
        device=options.device,
        **CASES[key.case]._asdict(),
    )
    truth = stream_batches(estimator, key, options.steps)
    parts = [estimator.smile_, estimator.flow_] if key.name == "CombinedMI" else []
    for part in (*parts, estimator):
        save_run(key._replace(name=type(part).__name__), part, truth, options)


def summarize_errors(record, levels):
    """Return the biases, then the standard deviations, in each level's last fifth."""
    trace, truth = np.array(record["trace"]), np.array(record["truth"])
    last = record["steps"] // 5 or 1  # 1,000 steps in the paper
    errors = [trace[truth == mi][-last:] - mi for mi in levels]
    return [summarize(error) for summarize in (np.mean, np.std) for error in errors]


def print_table(runs, bins):
    """Print the runs at ``bins``, with any published values in parentheses."""
    levels = [mi * bins // 20 for mi in TABLE_LEVELS]
    columns = [f"{kind} at {mi}" for kind in ("bias", "s.d.") for mi in levels]
    print_header("estimator", "input", "case", "seed", "steps", "negatives", *columns)
    for key in product(NAMES, TRANSFORMS, [bins], CASES, {key.seed for key in runs}):
        if not (record := runs.get(key := RunKey(*key))):
            continue
        cells = [f"{value:.2f}" for value in summarize_errors(record, levels)]
        published = PUBLISHED.get(key[:2], []) if (bins, key.case) == (20, 1) else []
        for index, value in enumerate(np.ravel(published)):
            cells[index] += "" if np.isnan(value) else f" ({value:.2f})"
        settings = key.case, key.seed, record["steps"], record["negatives"]
        print_row(key.name, key.transform, *settings, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    default_names = ["NWJ", "InfoNCE", "MINE", "CombinedMI"]
    add_argument("--estimators", nargs="*", choices=NAMES, default=default_names)
    add_argument("--transforms", nargs="+", choices=TRANSFORMS, default=["raw"])
    add_argument("--bins", type=int, choices=(20, 40), default=20)
    add_argument("--cases", nargs="+", type=int, choices=CASES, default=[1])
    add_argument("--seeds", nargs="+", type=int, default=[0])
    add_argument("--steps", type=int, default=5000, help="at each level of MI")
    add_argument("--negatives", type=int, help="for each row; by default all pairs")
    add_argument("--device", default="cpu")
    add_argument(
        "--precision",
        choices=("highest", "high", "medium"),
        default="highest",
        help="of matrix products: float32, TensorFloat-32 or bfloat16",
    )
    add_argument(
        "--figures", type=Path, default=RUN_DIRECTORY, help="the output directory"
    )
    options = parser.parse_args()
    torch.set_float32_matmul_precision(options.precision)
    warnings.simplefilter("ignore", SaturationWarning)  # the schedule does saturate
    RUN_DIRECTORY.mkdir(parents=True, exist_ok=True)
    inputs = options.transforms, [options.bins], options.cases, options.seeds
    for key in product(options.estimators, *inputs):
        run_case(RunKey(*key), options)
    records = [json.loads(path.read_text()) for path in RUN_DIRECTORY.glob("*.json")]
    runs = {RunKey(*record["key"]): record for record in records}
    for bins in sorted({key.bins for key in runs}):
        print_table(runs, bins)
    draw_figures(runs, options.figures)


if __name__ == "__main__":
    main()
