"""Which tests can be dropped."""
