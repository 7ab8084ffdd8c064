"""The five file tools. docs/files-and-tools.md describes them."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from sessions_app.agent.tools.base import INTEGER, STRING, Outcome, Tool, Use, spec
from sessions_app.context.parts import ToolSpec

from .reading import ListArguments, ReadArguments, list_files, read_file
from .searching import SearchArguments, search_files
from .workspace import Workspace
from .writing import EditArguments, WriteArguments, edit_file, write_file

LIST = spec("list_files", "List your files.", path=STRING, offset=INTEGER)
READ = spec("read_file", "Read a file.", "path", path=STRING, page=INTEGER, offset=INTEGER)
SEARCH = spec(
    "search_files", "Find words in the files.", "query", query=STRING, path=STRING, offset=INTEGER
)
WRITE = spec(
    "write_file", "Create or replace a text file.", "path", "content", path=STRING, content=STRING
)
EDIT = spec(
    "edit_file",
    "Replace old_text, which must occur once. Without old_text, append.",
    "path",
    "new_text",
    path=STRING,
    old_text=STRING,
    new_text=STRING,
)


def file_tools(root: str) -> list[Tool]:
    """Bound to one folder, or none, so that a folder chosen meanwhile gets no unapproved write."""

    def tool(
        spec: ToolSpec, arguments: type[Struct], run: Callable[[Workspace, int, Any], Outcome]
    ) -> Tool:
        def run_here(use: Use, given: Any) -> Outcome:
            return run(Workspace(use.session, use.state, root), use.room, given)

        return Tool(spec, arguments, run_here, lambda session: bool(root) and spec in (WRITE, EDIT))

    return [
        tool(LIST, ListArguments, list_files),
        tool(READ, ReadArguments, read_file),
        tool(SEARCH, SearchArguments, search_files),
        tool(WRITE, WriteArguments, write_file),
        tool(EDIT, EditArguments, edit_file),
    ]
