"""Learners that start from a doctor's rules."""
