"""Outcome kinds, splits, metrics and intervals, on arrays alone."""
