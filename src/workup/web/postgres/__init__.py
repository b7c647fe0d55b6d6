"""PostgreSQL, for several servers that share one state. No message here quotes the address or the driver."""

from typing import Any

from workup.errors import WorkupError

_FORM = "postgresql://USER:PASSWORD@HOST/DATABASE, with any @ / ? or % in the password percent-encoded"
_REASONS = {
    "authentication failed": "the user or the password is wrong",
    "no password supplied": "it asks for a password",
    "pg_hba.conf": "its pg_hba.conf does not admit this connection",
    "permission denied": "the user must own the database",
    "does not exist": "the database, the user or a certificate file does not exist",
    "certificate": "its certificate cannot be verified",
    "SSL": "TLS could not be agreed",
    "too many": "it has no connection to spare",
    "lock timeout": "another process has been writing to it for a minute",
    "read-only": "it is read-only",
    "resolve host": "its host is unknown",
    "refused": "nothing listens at that host and port",
    "timeout": "it does not answer",
}


def database_at(url: str) -> dict[str, Any]:
    """Django's settings for it. The driver reads the address, so that all of its parameters work."""
    try:
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise WorkupError("WORKUP_DATABASE_URL needs Workup's `postgres` extra. Install that.") from None
    try:
        parts = conninfo_to_dict(url)
    except (ProgrammingError, UnicodeError):
        parts = {}
    # A stray @ or / would send a piece of the password out as the name of a host or a database.
    if "dbname" not in parts or "@" in f"{parts.get('host')}{parts['dbname']}":
        raise WorkupError(f"WORKUP_DATABASE_URL must be like {_FORM}.")
    return {
        "ENGINE": __name__,
        "NAME": parts.pop("dbname"),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5, "tcp_user_timeout": 30_000, "application_name": "workup"} | parts,
    }


def reason(error: Exception) -> str:
    """The driver's own words can quote a patient's value, or a password that was taken for something else."""
    return next((ours for theirs, ours in _REASONS.items() if theirs in str(error)), type(error).__name__)
