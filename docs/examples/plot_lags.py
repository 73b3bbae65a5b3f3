"""
Leading and lagging series
==========================

Which parts of US output lead unemployment? The quarterly series, 1959 to 2009, are by
the Federal Reserve Bank of St. Louis and the Bureau of Labor Statistics (public
domain), from the ``statsmodels`` package. See :doc:`/time-series`.
"""

import matplotlib.pyplot as plt
import numpy as np
from statsmodels.datasets import macrodata

from sklearn_mi.inspection import LaggedMIDisplay

data = macrodata.load_pandas().data
names = {"realcons": "consumption", "realinv": "investment", "realgovt": "government"}
growth = np.log(data[list(names)]).diff()[1:].rename(columns=names)
unemployment_change = data["unemp"].diff()[1:].round(1)

# %%
# Consumption is informative for several quarters ahead, and investment mostly in the
# same quarter. Hollow markers are not significant.

LaggedMIDisplay.from_data(growth, unemployment_change, range(-6, 9))
plt.show()
