"""Getting the database ready to use."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from sessions_app.context.errors import Refused


def prepare() -> None:
    """Create or migrate the database. SQLite is backed up first."""
    with _alone():
        executor = MigrationExecutor(connection)
        applied, known = executor.loader.applied_migrations, executor.loader.disk_migrations
        if newer := sorted(
            name for app, name in applied if app == "sessions_app" and (app, name) not in known
        ):
            raise Refused(
                f"A newer release wrote this database (migration {newer[-1]}). Upgrade Rollover."
            )
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if applied and connection.vendor == "sqlite":
            _back_up()
        call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _alone() -> Iterator[None]:
    """Keeps processes that start together from migrating together."""
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock", mode=0o600):
            yield
        return
    import psycopg

    try:
        # Not through the pool, which would wait for its time-out and then hide the cause.
        direct = psycopg.connect(**connection.get_connection_params())
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise Refused(f"Cannot use the database at DATABASE_URL: {cause}") from None
    with direct:
        direct.execute("SELECT pg_advisory_xact_lock(hashtext('rollover migrations'))")
        yield


def _back_up() -> None:
    path = settings.DATA_DIR / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as backup, connection.wrap_database_errors:
        connection.connection.backup(backup)


def describe_fault(fault: DatabaseError) -> str:
    cause = str(fault).partition("\n")[0]
    return f"The database could not be used ({cause}). Check it and its disk, then try again."
