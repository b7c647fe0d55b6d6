"""A knowledge base as an expert system of its own: checked, run and drawn against audited data."""
