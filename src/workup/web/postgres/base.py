"""Django's PostgreSQL backend, made to keep the promises on which the application relies in SQLite."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.postgresql import base, operations

_WRITER = int.from_bytes(b"workup")
"""The number of the advisory lock that each transaction holds."""


class DatabaseOperations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: Any) -> str:
        return json.dumps(value, cls=encoder, allow_nan=False)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    # jsonb would sort the keys, whose order is that of a study's columns and levels, and respell numbers.
    # SQLite holds no text to a length, and whatever it has kept must fit here.
    data_types = base.DatabaseWrapper.data_types | {"JSONField": "text", "CharField": "text"}

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # A server that hangs in a transaction must not stop the others, nor a save be acknowledged early.
        self.connection.execute(
            "SET lock_timeout = '60s'; SET idle_in_transaction_session_timeout = '50s'; "
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Transactions take turns, so that what one has checked still holds when it writes. Readers never wait."""
        super().set_autocommit(autocommit, *arguments, **options)
        if not autocommit:
            try:
                with self.wrap_database_errors:
                    self.connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITER])
            except Exception:
                # Django does not undo a transaction that failed to begin.
                self.close()
                raise

    @contextmanager
    def alone(self, lock: int = _WRITER) -> Iterator[None]:
        """Keep the turn across several transactions, or hold another lock that all servers share."""
        with self.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [lock])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [lock])
