"""From variables to the columns that models see."""
