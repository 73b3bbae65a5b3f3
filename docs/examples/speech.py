"""
Speech in noise
===============

Estimate the MI between clean and noisy speech spectra, at 257 bins.

The recordings come with Debian's ``pocketsphinx-testdata``::

    sudo apt install pocketsphinx-testdata
    python docs/examples/speech.py

Use ``--speech`` and ``--unrelated`` for your own WAV files. :doc:`/spectra` explains
the method, and shows the results.
"""

# sphinx_gallery_thumbnail_path = "_static/speech.png"

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import wavfile
from scipy.signal import resample_poly

from sklearn_mi import AutoMI, SubbandMI
from sklearn_mi.preprocessing import PowerSpectrum

DATA_DIRECTORY = Path("/usr/share/pocketsphinx/test/data")
SPEECH_PATHS = sorted(DATA_DIRECTORY.glob("librivox/*.wav"))
UNRELATED_PATHS = sorted(
    [*DATA_DIRECTORY.glob("cards/*.wav"), *DATA_DIRECTORY.glob("*.raw")]
)
SAMPLING_RATE, FRAME_LENGTH = 16_000, 512
SNR_DECIBELS = [20, 10, 0, -10, -20]


def read_signal(paths):
    """Concatenate the audio files, with 0.25 s of digital silence after each."""
    parts = []
    for path in paths:
        if path.suffix == ".raw":
            rate, samples = SAMPLING_RATE, np.fromfile(path, "<i2")
        else:
            rate, samples = wavfile.read(path)
        mono = samples.reshape(len(samples), -1).mean(axis=1)
        parts += [
            resample_poly(mono, SAMPLING_RATE, rate),
            np.zeros(SAMPLING_RATE // 4),
        ]
    return np.concatenate(parts)


def make_signals(speech_paths, unrelated_paths):
    """Return the clean signal, and those to compare it with, by name."""
    clean = read_signal(speech_paths)
    noise = np.random.default_rng(0).normal(scale=clean.std(), size=len(clean))
    signals = {f"{snr} dB": clean + noise * 10 ** (-snr / 20) for snr in SNR_DECIBELS}
    return clean, signals | {"unrelated": read_signal(unrelated_paths)}


def compute_spectra(first, second, frame_length=FRAME_LENGTH):
    """Return the power spectra of both signals, in frames that overlap by half."""
    length = min(len(first), len(second))
    return [
        PowerSpectrum().fit_transform(
            sliding_window_view(signal[:length], frame_length)[:: frame_length // 2]
        )
        for signal in (first, second)
    ]


def main():
    parser = argparse.ArgumentParser(description="MI between clean and noisy speech.")
    parser.add_argument("--speech", type=Path, nargs="+", default=SPEECH_PATHS)
    parser.add_argument("--unrelated", type=Path, nargs="+", default=UNRELATED_PATHS)
    parser.add_argument("--figure", default="speech.png")
    options = parser.parse_args()
    if not (options.speech and options.unrelated):
        parser.error("install pocketsphinx-testdata, or pass --speech and --unrelated")

    clean, signals = make_signals(options.speech, options.unrelated)
    _, (by_bin, in_total) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    frequencies = np.fft.rfftfreq(FRAME_LENGTH, 1 / SAMPLING_RATE)
    colors = [*plt.cm.viridis(np.linspace(0, 0.9, len(SNR_DECIBELS))), "C3"]
    print("   against   total    95% interval  best bin  sum of bins")
    for (name, signal), color in zip(signals.items(), colors, strict=True):
        # The frames are in time order, so both estimators allow for their overlap.
        X, Y = compute_spectra(clean, signal)
        bins, total = SubbandMI().fit(X, Y), AutoMI().fit(X, Y)
        low, high = total.confidence_interval()
        print(
            f"{name:>10} {total.mi_:7.2f} {low:7.2f} {high:7.2f}"
            f" {bins.band_mi_.max():9.2f} {bins.mi_:12.2f}"
        )
        by_bin.plot(frequencies, bins.band_mi_.clip(min=0), color=color, label=name)
        errors = [[total.mi_ - low], [high - total.mi_]]
        bar = in_total.bar(name, total.mi_, yerr=errors, color=color)
        in_total.bar_label(bar, fmt="%.1f")
    by_bin.set(title="Each bin", xlabel="Frequency (Hz)", ylabel="MI (nats)")
    by_bin.legend()
    in_total.set(title="All bins together", xlabel="Signal-to-noise ratio")
    in_total.margins(y=0.1)
    plt.savefig(options.figure, dpi=90)


if __name__ == "__main__":
    main()
