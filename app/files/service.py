"""The operations that other features call. Each takes a caller's path and makes every check."""

from app.files.arranging import delete, make_folder, move
from app.files.editing import edit
from app.files.lines import read_lines
from app.files.listing import describe, list_files, list_level
from app.files.reading import Content, as_text, read
from app.files.search import find_files, grep
from app.files.versions import Condition
from app.files.writing import Written, write, write_stream

__all__ = [
    "Condition",
    "Content",
    "Written",
    "as_text",
    "delete",
    "describe",
    "edit",
    "find_files",
    "grep",
    "list_files",
    "list_level",
    "make_folder",
    "move",
    "read",
    "read_lines",
    "write",
    "write_stream",
]
