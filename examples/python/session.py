"""What one connection knows of the world. It takes bytes and gives bytes, and does no I/O."""

from dataclasses import dataclass
from typing import Any

import protocol
from protocol import CHUNK_TILES, Kind, Point, Reader, Rect, Snapshot, Step, Welcome

MAX_PENDING = 64
OPEN_WORLD = 0


@dataclass
class Body:
    id: int
    kind: Kind
    fields: dict[str, Any]
    position: Point
    placed_at: int
    """The tick of the message that gave the position."""


@dataclass
class Borders:
    holder: int
    """The node that holds the player."""
    regions: list[tuple[Rect, int]]


class Session:
    """The `receive_` methods raise ValueError or LookupError for a malformed message."""

    def __init__(self) -> None:
        self.welcome: Welcome | None = None
        self.snapshot: Snapshot | None = None
        self.own_fields: dict[str, Any] | None = None
        self.bodies: dict[int, Body] = {}  # by alias
        self.borders: Borders | None = None
        self.is_draining = False  # The gateway has asked the client to move to another.
        self.last_input = 0  # the number of the last that was applied
        self._chunks: dict[tuple[int, int], list[int]] = {}
        self._stream = b""
        self._fragments = b""
        self._newest = self._recent = self._changes_tick = 0  # the receipts
        self._pending: list[Step] = []  # the inputs after `last_input`

    def in_world(self) -> bool:
        return self.snapshot is not None and self.own_fields is not None

    def is_ready_to_move(self) -> bool:
        """Whether the gateway is draining, and nothing would be lost by leaving it."""
        return self.is_draining and not self._pending

    def is_floor(self, point: Point) -> bool | None:
        """Whether a body can stand there, in the player's space. None where the map has not come."""
        assert self.welcome and self.snapshot
        if self.welcome.spaces[self.snapshot.template].nearest_to(point) != point:
            return False
        if self.snapshot.space != OPEN_WORLD or not self.welcome.tile_side:
            return True
        (column, x), (row, y) = (divmod(part // self.welcome.tile_side, CHUNK_TILES) for part in point)
        rows = self._chunks.get((column, row))
        return None if rows is None else bool(rows[y] >> x & 1)

    def step(self, step: Step) -> None:
        """Add a step to the inputs, unless the server is too far behind or the gateway is draining."""
        if len(self._pending) < MAX_PENDING and not self.is_draining:
            self._pending.append(step)

    def controls(self) -> bytes:
        """The datagram to send in each tick. It repeats every pending input, so it may be lost."""
        first = self.last_input + 1
        return protocol.controls(self._newest, self._recent, self._changes_tick, first, self._pending)

    def receive_datagram(self, data: bytes) -> None:
        if self.welcome is None:
            return  # It has overtaken the Welcome.
        reader = Reader(data)
        match reader.uint(1):
            case 1:
                self._apply_snapshot(reader, self.welcome)
            case 2:  # Pong
                pass
            case unknown:
                raise ValueError(f"unknown datagram {unknown}")

    def receive_stream(self, data: bytes) -> None:
        self._stream += data
        while len(self._stream) >= (end := 2 + int.from_bytes(self._stream[:2], "little")):
            message, self._stream = self._stream[2:end], self._stream[end:]
            self._apply_message(Reader(message))

    def _apply_snapshot(self, reader: Reader, welcome: Welcome) -> None:
        snapshot = reader.snapshot()
        if snapshot.number <= self._newest:
            return
        if snapshot.template >= len(welcome.spaces):
            raise ValueError(f"unknown space template {snapshot.template}")
        self._recent = (self._recent << min(snapshot.number - self._newest, 64) | 1) % 2**64
        self._newest = snapshot.number
        if snapshot.last_input > self.last_input:
            del self._pending[: snapshot.last_input - self.last_input]
            self.last_input = snapshot.last_input
        self.snapshot = snapshot
        while reader.has_more():
            alias, position = reader.update(snapshot.position, welcome.shift)
            body = self.bodies.get(alias)
            if body and snapshot.tick > body.placed_at:
                body.position, body.placed_at = position, snapshot.tick

    def _apply_message(self, reader: Reader) -> None:
        match reader.uint(1), self.welcome:
            case 1, None:
                self.welcome = reader.welcome()
            case 2, Welcome() as welcome:
                self._apply_changes(reader, welcome)
            case 3 | 4 as tag, Welcome() as welcome:  # Fragment, Last fragment
                reader.tick()
                self._fragments += reader.rest()
                if tag == 4:
                    whole, self._fragments = self._fragments, b""
                    self._apply_changes(Reader(whole), welcome)
            case tag, _:
                raise ValueError(f"unexpected message {tag}")

    def _apply_changes(self, reader: Reader, welcome: Welcome) -> None:
        tick, anchor, _view_radius = reader.tick(), reader.point(), reader.take(4)
        while reader.has_more():
            match reader.uint(1):
                case 0:  # Enter
                    entity, kind = reader.uint(8), welcome.kinds[reader.uint(2)]
                    alias, position = reader.update(anchor, welcome.shift)
                    self.bodies[alias] = Body(entity, kind, reader.fields(kind), position, tick)
                case 1:  # Fields
                    body = self.bodies[reader.uint(2)]
                    body.fields |= reader.fields(body.kind)
                case 2:  # Walk out
                    alias, _position = reader.update(anchor, welcome.shift)
                    del self.bodies[alias]
                case 3 | 4 | 5 | 6:  # Leave
                    del self.bodies[reader.uint(2)]
                case 16:  # Own fields
                    kind = welcome.kinds[reader.uint(2)]
                    self.own_fields = (self.own_fields or {}) | reader.fields(kind)
                case 25:  # Gateways
                    welcome.gateways = reader.addresses()
                case 26:  # Borders
                    holder = reader.uint(4)
                    self.borders = Borders(holder, reader.list_of(lambda: (reader.rect(), reader.uint(4))))
                case 27 if welcome.tile_side:  # Terrain
                    place, rows = reader.chunk()
                    self._chunks[place] = rows
                case 28:  # Move
                    self.is_draining = True
                case tag:
                    _skip_note(tag, reader)
        self._changes_tick = tick


def _skip_note(tag: int, reader: Reader) -> None:
    """A note has no length of its own, so it must be read even if there is no use for it."""
    match tag:
        case 17:  # Record fields
            reader.blob()
        case 18:  # Answer: request, outcome, why
            reader.take(16 + 1)
            reader.text()
        case 19:  # Told: source, event
            reader.take(8)
            reader.blob()
        case 20:  # Happened: source, point, event
            reader.take(8 + 8)
            reader.blob()
        case 21:  # Line: speaker, channel, text
            reader.take(8)
            reader.skip_channel()
            reader.text()
        case 22:  # Membership: in or out, channel
            reader.take(1)
            reader.text()
        case 23:  # Refused: what, number, why
            reader.take(1 + 4)
            reader.text()
        case 24:  # Missed: how many
            reader.take(4)
        case _:
            raise ValueError(f"unknown change {tag}")
