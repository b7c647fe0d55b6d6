"""The server's log of faults."""

import logging
import traceback


class Discreet(logging.Formatter):
    """Gives the kind of a fault and its place in the code. Its message could quote a patient's value."""

    def format(self, record: logging.LogRecord) -> str:
        head = f"{self.formatTime(record)} {record.levelname} {record.name}"
        if not record.exc_info or not record.exc_info[0]:
            return f"{head}: {record.msg}"
        kind, _, stack = record.exc_info
        return f"{head}: {kind.__name__}\n{''.join(traceback.format_tb(stack))}".rstrip()
