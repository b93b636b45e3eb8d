"""The records that the game lets a client watch."""

from dataclasses import dataclass, field
from typing import Any

from wire import Malformed, Reader, require, unpack

MAX_RECORDS = 512
"""Twice what a player may watch, since the end of one watch may come after the beginning of the next."""


@dataclass
class Watched:
    """A record's visible fields and rows, as they were last committed."""

    kind: str
    is_ready: bool = False
    """Whether all that it had when the watch began has come."""
    fields: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, dict[bytes, dict[str, Any]]] = field(default_factory=dict)
    """By name, and then by key."""

    def rows(self, table: str) -> list[dict[str, Any]]:
        """In the order of their keys."""
        rows = self.tables.get(table, {})
        return [rows[key] for key in sorted(rows)]


def apply_note(watched: dict[int, Watched], note: Reader) -> None:
    """Apply the note Watched to the records, which are by id."""
    record_id, tag = note.unsigned(64), note.unsigned(8)
    record = watched.get(record_id)
    match tag:
        case 0:  # Begun
            require(record or len(watched) < MAX_RECORDS, f"more than {MAX_RECORDS} records are watched")
            watched[record_id] = Watched(note.text())
        case 1:  # Field
            name, value = note.text(), note.blob()
            if record:
                record.fields[name] = unpack(value)
        case 2:  # Row
            table, key, row = note.text(), note.blob(), note.blob()
            if record and row:
                record.tables.setdefault(table, {})[key] = _unpack_row(row)
            elif record:
                record.tables.get(table, {}).pop(key, None)
        case 3 if record:  # Ready
            record.is_ready = True
        case 4:  # Ended
            watched.pop(record_id, None)


def _unpack_row(data: bytes) -> dict[str, Any]:
    row = unpack(data)
    if not isinstance(row, dict):
        raise Malformed("a row is not a map")
    return row
