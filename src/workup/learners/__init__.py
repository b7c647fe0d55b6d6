"""Solvers and learners, on stacks of arrays."""
