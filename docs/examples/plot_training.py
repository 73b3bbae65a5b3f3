"""
The training trace of a neural estimator
========================================

SMILE learns the dependence between a number and a noisy sine of it. The light line is
the estimate on each training batch, and the dark one its moving average. The final
estimate is evaluated on held-out rows.
"""

import matplotlib.pyplot as plt

from sklearn_mi import SMILE
from sklearn_mi.datasets import make_sine
from sklearn_mi.inspection import TrainingTraceDisplay

X, y, truth = make_sine(20_000, noise=0.3, random_state=0)
smile = SMILE(max_epochs=12, random_state=0).fit(X, y)
print(f"estimate {smile.mi_:.2f} ± {smile.stderr_:.2f}, true MI {truth:.2f}")

TrainingTraceDisplay.from_estimator(smile, truth=truth)
plt.show()
