"""
EDGE's estimate against its bandwidth
=====================================

Wide cells underestimate the MI. On a sine wave with much noise, the curve converges to
the true MI. With little noise it is still steep at the finest bandwidth, and the
ensemble weights extrapolate it. The band is a 95% confidence interval.
"""

import matplotlib.pyplot as plt

from sklearn_mi import EDGE
from sklearn_mi.datasets import make_sine
from sklearn_mi.inspection import BandwidthDisplay

_, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for noise, ax in zip([0.5, 0.03], axes, strict=True):
    X, y, truth = make_sine(3000, noise=noise, random_state=0)
    BandwidthDisplay.from_estimator(EDGE().fit(X, y), truth=truth, ax=ax)
    ax.set_title(f"Noise {noise}")
plt.show()
