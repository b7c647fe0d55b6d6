"""A network that tells the outcome's levels apart from any set of known columns.

Beside a strong test, a curved or interacting effect of the history hardly matters, so a full model learns little of
it, and a linear discriminant none. Once that test is not known, such effects are most of what is left. This network
starts as the discriminant of the known columns, and learns what that misses from completed rows in which variables are
hidden at random. Which ones are hidden has nothing to do with the patient, so missingness is no predictor.

Its constants were chosen on the development cohorts of `benchmarks/hospitals.py` and on handwritten digits.
"""
