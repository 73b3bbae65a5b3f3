"""Checks that every estimator and function must pass on every kind of column."""
