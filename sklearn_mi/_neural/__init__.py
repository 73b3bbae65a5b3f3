"""The neural estimators. They import ``networks``, and so torch, lazily."""
