"""What a gateway sends about a game with clubs, for the tests and the fuzz target."""

import struct

import msgpack

from wire import blob, part, uint

REGISTRY, CLUB = 2**61 + 1, 2**61 + 2


def changes(*notes: bytes) -> bytes:
    return part(2, blob(bytes(10)) + b"".join(notes))


def about(record: int, tag: int, content: bytes = b"") -> bytes:
    return part(31, struct.pack("<QB", record, tag) + content)


def begun(record: int = CLUB) -> bytes:
    return about(record, 0, blob(b"club"))


def changed(name: str, value: object) -> bytes:
    return about(CLUB, 1, blob(name.encode()) + blob(msgpack.packb(value)))


def row(key: bytes, fields: object = None) -> bytes:
    """Without `fields`, the row is gone."""
    return about(
        CLUB, 2, blob(b"member") + blob(key) + blob(b"" if fields is None else msgpack.packb(fields))
    )


def schema(
    field_type: int = 0, request: int = 0, reply: int = 0, row_type: int = 0, public: int = 1
) -> bytes:
    """A note Schema, which has only the type 0."""

    def one_field(name: bytes, place: int) -> bytes:
        return blob(blob(bytes(2) + blob(name) + uint(place) + blob(b"u64")))

    named = blob(blob(b"clubs") + struct.pack("<Q", REGISTRY))
    parts = [
        part(1, bytes(2)),
        part(4, bytes(1) + blob(b"world") + struct.pack("<4i", 0, 0, 256, 256) + part(0, b"")),
        part(6, blob(b"registry") + blob(b"") + uint(request) + uint(reply) + blob(named * public)),
        part(6, blob(b"club") + one_field(b"gold", field_type) + bytes(3)),
        part(7, blob(b"member") + one_field(b"given", row_type)),
    ]
    return part(30, blob(b"".join(parts)))


READY, ENDED = about(CLUB, 3), about(CLUB, 4)
MESSAGES = [
    changes(schema()),
    changes(begun(), changed("gold", 5), row(b"a", {"given": 5}), READY),
    changes(begun(), row(b"a", {"given": 5}), row(b"a"), ENDED),
]
