from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import OperationalError, connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.db.utils import ConnectionHandler

from sessions_app.context.errors import Refused
from sessions_app.management.base import AppCommand
from sessions_app.models import Event, Session
from sessions_app.store.search.index import DIALECTS

SOURCE = "source"
APPS = ("accounts", "sessions", "sessions_app")


class Command(AppCommand):
    help = "Copy the data folder's SQLite database into the empty PostgreSQL one at DATABASE_URL."

    def handle(self, *args: Any, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise Refused("Set DATABASE_URL to the PostgreSQL database to copy into.")
        models: list[type[Model]] = [User]
        for app in APPS:
            models += (m for m in apps.get_app_config(app).get_models() if not m._meta.proxy)
        with _source(), transaction.atomic(), connection.cursor() as cursor:
            if any(model._base_manager.exists() for model in models):
                raise Refused("The database at DATABASE_URL is in use. Give a new, empty one.")
            for model in models:
                _copy_model(model)
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
            _copy_index()
            cursor.execute("ANALYZE")
        self.stdout.write(
            f"Copied {User.objects.count()} accounts, {Session.objects.count()} sessions and "
            f"{Event.objects.count()} events. The SQLite file is as it was."
        )


@contextmanager
def _source() -> Iterator[None]:
    """Open the SQLite file so that nothing else can, or what it wrote later would be lost."""
    options = {"init_command": "PRAGMA locking_mode=EXCLUSIVE", "timeout": 1}
    database = settings.SQLITE_DATABASE | {"OPTIONS": options}
    source = connections[SOURCE] = ConnectionHandler({"default": {}, SOURCE: database})[SOURCE]
    path = database["NAME"]
    try:
        applied = MigrationRecorder(source).applied_migrations().keys()
    except OperationalError as error:
        raise Refused(f"Cannot read {path}: {error}. Stop Rollover first.") from None
    if not applied:
        raise Refused(f"There is nothing in {path}. Set ROLLOVER_DATA_DIR to the folder in use.")
    if applied != MigrationRecorder(connection).applied_migrations().keys():
        raise Refused(f"{path} is from another release. Start Rollover on it once, then retry.")
    try:
        yield
    finally:
        source.close()


def _copy_model(model: type[Model]) -> None:
    fields = model._meta.concrete_fields
    rows = model._base_manager.using(SOURCE).order_by("pk")
    # A row at a time, since one may hold a whole file.
    values = rows.values_list(*(field.attname for field in fields)).iterator(chunk_size=1)
    _fill(
        model._meta.db_table,
        [str(field.column) for field in fields],
        (
            [f.get_db_prep_save(value, connection) for f, value in zip(fields, row, strict=True)]
            for row in values
        ),
    )


def _copy_index() -> None:
    """Passages are kept alike in both databases. Their full-text index is built anew."""
    with connections[SOURCE].cursor() as source:
        for table in ("search_session", "search_passage"):
            source.execute(f"SELECT * FROM {table}")
            _fill(table, [column[0] for column in source.description], iter(source))
    with connection.cursor() as cursor:
        cursor.execute(DIALECTS["postgresql"].enter.format("true"))
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence('search_session', 'number'), max(number)) "
            "FROM search_session"
        )


def _fill(table: str, columns: list[str], rows: Iterator[Any]) -> None:
    names = ", ".join(map(connection.ops.quote_name, columns))
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({names}) FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)
