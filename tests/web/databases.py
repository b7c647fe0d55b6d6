"""A database for each data folder: in the throwaway cluster at WORKUP_TEST_POSTGRES, or else SQLite.

The tests never use a WORKUP_DATABASE_URL that they find set, as it may be a hospital's.
"""

import os
import sqlite3
from contextlib import closing, suppress
from hashlib import sha256

import psycopg
from psycopg.conninfo import make_conninfo

POSTGRES = os.environ.get("WORKUP_TEST_POSTGRES", "")


def url_for(folder):
    if not POSTGRES:
        return ""
    name = f"workup_test_{sha256(str(folder).encode()).hexdigest()[:16]}"
    with psycopg.connect(POSTGRES, autocommit=True) as cluster, suppress(psycopg.errors.DuplicateDatabase):
        cluster.execute(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
    return make_conninfo(POSTGRES, dbname=name)


def rows(folder, query):
    if POSTGRES:
        database = psycopg.connect(url_for(folder), autocommit=True)
    else:
        database = sqlite3.connect(folder / "workup.sqlite3", isolation_level=None)
    with closing(database):
        cursor = database.execute(query)
        return cursor.fetchall() if cursor.description else []
