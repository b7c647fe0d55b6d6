"""Files and data frames as named, typed columns."""
