"""Findings about a cohort, and their repairs."""
