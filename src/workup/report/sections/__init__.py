"""The sections of a report. Each is empty where it does not apply."""
