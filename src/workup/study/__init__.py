"""What a study is, and how a table becomes its cohort."""
