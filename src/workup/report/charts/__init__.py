"""Figures with axes, drawn by Matplotlib."""
