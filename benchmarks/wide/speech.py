"""Real speech at 257 and 513 bins, against held-out lower bounds on its unknown MI."""

from docs.examples import speech
from sklearn_mi import EDGE, AutoMI, EmbeddingMI, InfoNCE

from .._tools import measure_cpu_time, print_header, print_row

CASES = [(512, "10 dB"), (512, "-10 dB"), (512, "unrelated"), (1024, "10 dB")]


def report_speech():
    clean, signals = speech.make_signals(speech.SPEECH_PATHS, speech.UNRELATED_PATHS)
    bounds = EDGE(), EmbeddingMI(random_state=0), InfoNCE(random_state=0)
    names = [type(bound).__name__ for bound in bounds]
    print_header("bins", "frames", "against", "AutoMI", "interval", "seconds", *names)
    for frame_length, name in CASES:
        X, Y = speech.compute_spectra(clean, signals[name], frame_length)
        model, seconds = measure_cpu_time(AutoMI().fit, X, Y)
        interval = "{:.2f} to {:.2f}".format(*model.confidence_interval())
        fits = (measure_cpu_time(bound.fit, X, Y)[0] for bound in bounds)
        values = [getattr(fit, "held_out_mi_", fit.mi_) for fit in fits]
        print_row(X.shape[1], len(X), name, model.mi_, interval, seconds, *values)
