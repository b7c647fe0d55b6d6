"""CDS Hooks 2.0: each live model as a service that a health record system calls."""
