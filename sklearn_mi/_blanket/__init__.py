"""Selection and column scores that condition on a whole set of columns."""
