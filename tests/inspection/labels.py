"""Read and check the tick labels of a display."""

from itertools import pairwise


def get_tick_labels(display, axis):
    display.figure_.canvas.draw()  # fails if a name is parsed as a formula
    return [label.get_text() for label in getattr(display.ax_, axis).get_ticklabels()]


def make_names(count, length=14):
    return [f"Qy{j}".ljust(length, "n") for j in range(count)]


def assert_labels_are_legible(display, axis, min_font_size=7):
    display.figure_.canvas.draw()
    labels = getattr(display.ax_, axis).get_ticklabels()
    assert min(label.get_fontsize() for label in labels) >= min_font_size
    boxes = [label.get_window_extent() for label in labels]
    assert not any(first.overlaps(second) for first, second in pairwise(boxes))
    assert all(display.figure_.bbox.contains(*box.min) for box in boxes)
