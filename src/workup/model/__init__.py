"""From a cohort to a fitted model, its predictions and its file."""
