"""Figures of many small labelled parts, written straight to SVG."""
