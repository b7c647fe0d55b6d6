"""Unknown values: the joint distribution of the predictors, and imputation from it."""
