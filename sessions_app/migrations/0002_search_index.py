"""The search index. Its tables are not models, since FTS5 tables cannot be."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

CREATE = {
    "sqlite": [
        """CREATE TABLE search_session (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            session_id TEXT NOT NULL UNIQUE,
            passages INTEGER NOT NULL
        )""",
        """CREATE TABLE search_passage (
            id INTEGER PRIMARY KEY,
            session INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            keys TEXT NOT NULL,
            body BLOB NOT NULL
        )""",
        "CREATE INDEX search_passage_seq ON search_passage (session, seq)",
        """CREATE VIRTUAL TABLE search_keys
            USING fts5(keys, content='', detail=none, columnsize=0, tokenize=ascii)""",
    ],
    "postgresql": [
        """CREATE TABLE search_session (
            number integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            session_id text NOT NULL UNIQUE,
            passages integer NOT NULL
        )""",
        """CREATE TABLE search_passage (
            id bigint PRIMARY KEY,
            session integer NOT NULL,
            seq integer NOT NULL,
            keys text NOT NULL,
            body bytea NOT NULL
        ) WITH (toast_tuple_target = 8160)""",
        "CREATE INDEX search_passage_seq ON search_passage (session, seq)",
        """CREATE TABLE search_keys (id bigint PRIMARY KEY, keys tsvector NOT NULL)
            WITH (toast_tuple_target = 8160)""",
        # Every look-up reads the whole pending list, so it is kept short.
        """CREATE INDEX search_keys_gin ON search_keys USING gin (keys)
            WITH (gin_pending_list_limit = 128)""",
    ],
}


def create(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for table in ("search_keys", "search_passage", "search_session"):
        schema_editor.execute(f"DROP TABLE {table}")


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
