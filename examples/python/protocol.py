"""The messages of docs/protocol.md."""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgpack

from schema import Schema
from wire import Point, Reader, blob, part, require, uint, unpack

VERSION = 2
MAX_ALIASES = 16384
MAX_SENT_BYTES = 1024
MAX_REASON_BYTES = 512


class Step(NamedTuple):
    """One tick of walking. 127 is full speed."""

    x: int
    y: int
    buttons: int = 0


@dataclass
class Welcome:
    player: int
    has_body: bool
    first_request: int
    resume_pass: bytes
    gateways: list[str]
    tick_rate: int
    shift: int
    schema: Schema


@dataclass
class OwnBody:
    space: int
    position: Point
    last_input: int
    surplus: int


@dataclass
class Committed:
    reply: object


@dataclass
class Refusal:
    code: str
    text: str


def read_welcome(reader: Reader) -> Welcome:
    version = reader.unsigned(16)
    require(version == VERSION, f"the Welcome names version {version}")
    player, flags, first_request = reader.unsigned(64), reader.unsigned(8), reader.unsigned(128)
    resume_pass, gateways = reader.blob(), reader.addresses()
    tick_rate, top_speed = reader.unsigned(16), reader.f32()
    require(tick_rate > 0 and top_speed > 0, "the tick rate or the top speed is not above 0")
    reader.take(4 + 4)  # the view's two radii
    shift = reader.unsigned(8)
    require(shift < 20, f"the shift is {shift}")
    reader.take(4)  # bytes a second
    schema = Schema(reader.blob())
    return Welcome(player, bool(flags & 1), first_request, resume_pass, gateways, tick_rate, shift, schema)


def read_own_body(reader: Reader) -> OwnBody:
    _node_lag, position = reader.sint(), Point(reader.sint(), reader.sint())
    _velocity, _yaw = (reader.sint(), reader.sint()), reader.unsigned(16)
    speed, last_input = reader.f32(), reader.uint()
    require(0 <= speed < math.inf, f"the player's speed is {speed}")
    _waiting, _jumps, surplus, _restores, _flags = (
        reader.unsigned(8) if reader.has_more() else 0 for _ in range(5)
    )
    space = reader.uint() if reader.has_more() else 0
    return OwnBody(space, position, last_input, surplus)


def read_answer(reader: Reader) -> tuple[int, Committed | Refusal]:
    """A request's id, and what came of it."""
    request, outcome = reader.unsigned(128), reader.unsigned(8)
    if outcome != 0:
        return request, Refusal(reader.text(), reader.text())
    reply = reader.blob()
    return request, Committed(unpack(reply) if reply else None)


def read_alias(reader: Reader) -> int:
    alias = reader.unsigned(16)
    require(alias < MAX_ALIASES, f"an alias is {alias}")
    return alias


def read_update(reader: Reader, anchor: Point, shift: int) -> tuple[int, Point]:
    """An alias, and where its body is."""
    head, packed = reader.unsigned(16), reader.unsigned(32)
    alias = head % MAX_ALIASES
    if head & 0x8000:
        extras = reader.nested()
        extras.take(min(2, len(extras.data)))  # the age and the pitch
        if extras.has_more():
            extras.sint()  # the height
        if extras.has_more():
            return alias, extras.point()
    return alias, _position(packed, anchor, shift)


def read_block(
    reader: Reader, anchor: Point, shift: int, known: Callable[[int], Point]
) -> Iterator[tuple[int, Point]]:
    """Each alias, and where its body is. `known` gives where a body was, which a short entry leans on."""
    first_alias = reader.uint()
    _age, size = reader.take(2)
    require(
        first_alias < MAX_ALIASES and size >= 3,
        f"a block begins at {first_alias}, with entries of {size} bytes",
    )
    mask = int.from_bytes(reader.blob(), "little")
    for alias in (first_alias + bit for bit in range(mask.bit_length()) if mask >> bit & 1):
        entry = reader.take(size)
        if size == 3:
            before = known(alias)
            yield alias, Point(_widen(entry[0], 8, before.x, shift), _widen(entry[1], 8, before.y, shift))
        else:
            yield alias, _position(int.from_bytes(entry[:4], "little"), anchor, shift)


def _position(packed: int, anchor: Point, shift: int) -> Point:
    return Point(_widen(packed, 12, anchor.x, shift), _widen(packed >> 12, 12, anchor.y, shift))


def _widen(bits: int, count: int, near: int, shift: int) -> int:
    """The coordinate nearest to `near` that has the low `count` of those bits."""
    half = 1 << count - 1
    offset = (bits - (near >> shift) + half) % (2 * half) - half
    return (((near >> shift) + offset) << shift) + ((1 << shift) >> 1)


def hello(ticket: str) -> bytes:
    return _greeting(1, blob(ticket.encode()))


def resume(resume_pass: bytes, tries: int, last_input: int) -> bytes:
    return _greeting(16, blob(resume_pass) + uint(tries) + uint(last_input))


def request(request_id: int, value: object, to: int | None = None) -> bytes:
    content = request_id.to_bytes(16, "little") + blob(msgpack.packb(value))
    return _framed(3, content) if to is None else _framed(11, to.to_bytes(8, "little") + content)


def report(request_id: int, player: int, reason: str) -> bytes:
    text = reason.encode()
    if not 1 <= len(text) <= MAX_REASON_BYTES:
        raise ValueError(f"a report's reason has from 1 to {MAX_REASON_BYTES} bytes")
    return _framed(14, request_id.to_bytes(16, "little") + player.to_bytes(8, "little") + blob(text))


def show_borders() -> bytes:
    return _framed(10, bytes([1]))


def receipts(newest: int, recent: int, changes_tick: int) -> bytes:
    return part(1, uint(newest) + struct.pack("<Q", recent) + uint(changes_tick))


def inputs(first: int, steps: list[tuple[int, Step]]) -> bytes:
    """Each step comes with the tick that the player was looking at."""
    parts = (part(1, struct.pack("<HbbH", seen & 0xFFFF, *step)) for seen, step in steps)
    return part(2, uint(first) + b"".join(parts)) if steps else b""


def _greeting(tag: int, credentials: bytes) -> bytes:
    content = struct.pack("<HH", VERSION, VERSION) + uint(0) + credentials  # with no options
    require(len(content) < MAX_SENT_BYTES, "the ticket or the pass is too long to send back")
    return _framed(tag, content)


def _framed(tag: int, content: bytes) -> bytes:
    return struct.pack("<HB", 1 + len(content), tag) + content
