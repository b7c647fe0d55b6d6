"""The rule language, inference with certainty factors, and the graph of facts."""
