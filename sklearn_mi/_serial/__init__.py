"""Rows that depend on each other: time series, and groups."""
