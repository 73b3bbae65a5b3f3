"""What the rows of a sample stand for: weights, duplicates and integer codes."""
