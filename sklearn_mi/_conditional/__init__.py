"""Conditional mutual information: adjustment for a third variable."""
