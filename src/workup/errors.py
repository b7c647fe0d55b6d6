"""The errors that a user can put right."""


class WorkupError(Exception):
    """A fault in the input. The message names the place, the value and the remedy."""
