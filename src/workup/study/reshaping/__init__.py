"""Tables with several rows for each patient, made into one row for each."""
