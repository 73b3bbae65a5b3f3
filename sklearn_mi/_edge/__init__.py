"""The ensemble dependence graph estimator. ``kernel.fit_edge`` is the entry point."""
