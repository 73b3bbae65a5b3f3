"""Statistical building blocks that know nothing of estimators."""
