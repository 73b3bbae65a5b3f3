"""Timing and printing for the benchmarks."""

import time
import tracemalloc

from threadpoolctl import threadpool_limits


def measure_cpu_time(function, *args, repeat=1, **kwargs):
    """Return the result and the minimum single-thread CPU time of ``repeat`` calls."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeat):
            start = time.process_time()
            result = function(*args, **kwargs)
            times.append(time.process_time() - start)
    return result, min(times)


def measure_peak_bytes(function, *args, **kwargs):
    """Return the peak bytes that Python and NumPy allocate during the call."""
    tracemalloc.start()
    try:
        function(*args, **kwargs)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def print_header(*names):
    """Start a Markdown table."""
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)
