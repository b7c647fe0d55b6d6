"""Workup: from a table of patients to a validated diagnostic model."""

__version__ = "0.1.0"
