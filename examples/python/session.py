"""What one connection knows of the world. It takes bytes and gives bytes, and does no I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import protocol
import watched
from protocol import Committed, OwnBody, Refusal, Step, Welcome
from schema import OPEN_WORLD, Schema
from watched import Watched
from wire import CutShort, Malformed, Point, Reader, Rect, require

MAX_PENDING = 64
MAX_MESSAGE_BYTES = 2**20
CHUNK_TILES = 32
DRAW_DELAY_TICKS = 2


@dataclass
class Body:
    id: int
    kind: int
    fields: dict[str, Any]
    position: Point
    placed_at: int
    """The tick of the last message that placed or renamed it."""


@dataclass
class Borders:
    holder: int
    """The node that holds the player."""
    regions: list[tuple[Rect, int]]


class Pacing:
    """Skips steps while too many wait at the player's body, where they would be a lasting lag."""

    def __init__(self) -> None:
        self._skip_until = 0  # Steps are skipped until this input is applied.
        self._shows_after = 0  # Until this input is applied, the surplus does not reflect the skips.
        self._buttons = 0  # of the last step that was sent

    def observe(self, own: OwnBody) -> None:
        if own.last_input >= max(self._skip_until, self._shows_after):
            self._skip_until = own.last_input + own.surplus

    def admit(self, step: Step, last_input: int, pending: int) -> bool:
        if last_input < self._skip_until and pending > 0 and step.buttons == self._buttons:
            self._shows_after = last_input + pending + 1
            return False
        self._buttons = step.buttons
        return True


class Session:
    """The `receive_` methods skip every tag that they have no case for, and raise only Malformed."""

    def __init__(self) -> None:
        self.welcome: Welcome | None = None
        self.own: OwnBody | None = None
        self.own_fields: dict[str, Any] | None = None
        self.record: dict[str, Any] = {}
        self.watched: dict[int, Watched] = {}  # by id
        self.bodies: dict[int, Body] = {}  # by alias
        self.borders: Borders | None = None
        self.answers: dict[int, Committed | Refusal | None] = {}  # by request, and None while it is open
        self.pace = 100  # the percentage of ticks in which to step
        self.is_draining = False  # The gateway has asked the client to move to another.
        self.last_input = 0  # the number of the last that was applied
        self._tick = 0  # of the newest Snapshot
        self._chunks: dict[int, dict[tuple[int, int], list[int]]] = {OPEN_WORLD: {}}  # by space
        self._stream = bytearray()
        self._fragments = bytearray()
        self._newest = self._recent = self._changes_tick = 0  # the receipts
        self._pending: list[tuple[int, Step]] = []  # the inputs after `last_input`, with the ticks seen
        self._pacing = Pacing()

    @property
    def schema(self) -> Schema:
        assert self.welcome
        return self.welcome.schema

    def in_world(self) -> bool:
        if self.welcome and not self.welcome.has_body:
            return self._newest > 0
        return self.own is not None and self.own_fields is not None

    def is_ready_to_move(self) -> bool:
        """Whether the gateway is draining, and nothing would be lost by leaving it."""
        return self.is_draining and not self._pending and None not in self.answers.values()

    def is_floor(self, point: Point) -> bool | None:
        """Whether a body can stand there, in the player's space. None where the ground is not known."""
        assert self.own
        space = self.schema.space(self.own.space)
        if space.bounds.nearest_to(point) != point:
            return False
        if space.tile_side is None:
            return True if space.is_plane else None
        (column, x), (row, y) = (divmod(part // space.tile_side, CHUNK_TILES) for part in point)
        rows = self._chunks.get(self.own.space, {}).get((column, row))
        return None if rows is None else bool(rows[y] >> x & 1)

    def step(self, step: Step) -> None:
        """Add a step to the inputs, unless the server is behind or the gateway is draining."""
        if self._has_room() and self._pacing.admit(step, self.last_input, len(self._pending)):
            self._pending.append((self._tick - DRAW_DELAY_TICKS, step))

    def request(self, value: object, to: int | None = None) -> tuple[int, bytes]:
        """Ask the player's record, or the one with the id `to`.

        Returns the request's key in `answers`, and what to send on the stream.
        """
        assert self.welcome
        request_id = self._next_request_id()
        self.answers[request_id] = None
        return request_id, protocol.request(request_id, value, None if to == self.welcome.player else to)

    def report(self, player: int, reason: str) -> tuple[int, bytes]:
        """Ask the staff to look at another player. Returns the same as `request`."""
        request_id = self._next_request_id()
        message = protocol.report(request_id, player, reason)
        self.answers[request_id] = None
        return request_id, message

    def datagram(self) -> bytes:
        """What to send in each tick. It repeats every pending input, so it may be lost."""
        receipts = protocol.receipts(self._newest, self._recent, self._changes_tick)
        return receipts + protocol.inputs(self.last_input + 1, self._pending)

    def receive_datagram(self, data: bytes) -> None:
        if self.welcome is None:
            return  # It has overtaken the Welcome.
        is_new, anchor, shift = False, Point(0, 0), self.welcome.shift
        for tag, part in Reader(data).parts():
            match tag:
                case 1:  # Snapshot
                    is_new = self._start_snapshot(part.uint(), part.uint())
                case 2 if is_new:  # Own body
                    own = protocol.read_own_body(part)
                    self._apply_own_body(own)
                    anchor = own.position
                case 3 if is_new:  # Push
                    _stride, _ticks_left, owed = (part.sint(), part.sint()), part.uint(), part.uint()
                    # An owed step moves nothing, so pay with empty ones and not with the player's next.
                    while len(self._pending) < owed and self._has_room():
                        self._pending.append((self._tick - DRAW_DELAY_TICKS, Step(0, 0)))
                case 5 if is_new:  # Updates
                    while part.has_more():
                        self._apply_updates([protocol.read_update(part, anchor, shift)])
                case 6 if is_new:  # Block
                    self._apply_updates(protocol.read_block(part, anchor, shift, self._position_of))

    def receive_stream(self, data: bytes) -> None:
        self._stream += data
        while True:
            reader = Reader(self._stream)
            try:
                tag, size = reader.unsigned(8), reader.uint()
                require(size <= MAX_MESSAGE_BYTES, "a message is larger than 1 MiB")
                content = reader.take(size)
            except CutShort:
                return  # The rest has yet to arrive.
            del self._stream[: reader.offset]
            self._apply_message(tag, Reader(content))

    def _next_request_id(self) -> int:
        assert self.welcome
        return (self.welcome.first_request + len(self.answers)) % 2**128

    def _has_room(self) -> bool:
        return len(self._pending) < MAX_PENDING and not self.is_draining

    def _start_snapshot(self, number: int, tick: int) -> bool:
        """Whether it is the newest, and so is to be applied."""
        if number <= self._newest:
            return False
        self._recent = (self._recent << min(number - self._newest, 64) | 1) % 2**64
        self._newest, self._tick = number, tick
        return True

    def _apply_own_body(self, own: OwnBody) -> None:
        self.own = own
        self._pacing.observe(own)
        if own.last_input > self.last_input:
            del self._pending[: own.last_input - self.last_input]
            self.last_input = own.last_input

    def _position_of(self, alias: int) -> Point:
        return self.bodies[alias].position if alias in self.bodies else Point(0, 0)

    def _apply_updates(self, updates: Iterable[tuple[int, Point]]) -> None:
        for alias, position in updates:
            body = self.bodies.get(alias)
            if body and self._tick > body.placed_at:
                body.position, body.placed_at = position, self._tick

    def _apply_message(self, tag: int, message: Reader) -> None:
        match tag, self.welcome:
            case 1, None:
                self.welcome = protocol.read_welcome(message)
            case 1, _:
                raise Malformed("a second Welcome has come")
            case 2 | 3 | 4, None:
                raise Malformed("Changes have come before the Welcome")
            case 2, Welcome() as welcome:
                require(not self._fragments, "Changes have come between fragments")
                self._apply_changes(message, welcome)
            case 3 | 4, Welcome() as welcome:  # Fragment, Last fragment
                _tick, piece = message.uint(), message.blob()
                self._fragments += piece
                require(len(self._fragments) <= MAX_MESSAGE_BYTES, "fragments add up to more than 1 MiB")
                if tag == 4:
                    whole, self._fragments = self._fragments, bytearray()
                    self._apply_changes(Reader(whole), welcome)

    def _apply_changes(self, message: Reader, welcome: Welcome) -> None:
        head = message.nested()
        tick, anchor, _view_radius = head.uint(), head.point(), head.uint()
        for tag, change in message.parts():
            if tag < 16:
                self._change_view(tag, change, tick, anchor, welcome.shift)
            else:
                self._apply_note(tag, change, welcome)
        self._changes_tick = tick

    def _change_view(self, tag: int, change: Reader, tick: int, anchor: Point, shift: int) -> None:
        match tag:
            case 0:  # Enter
                entity, kind = change.unsigned(64), change.uint()
                alias, position = protocol.read_update(change, anchor, shift)
                fields = self._read_fields(change, kind)
                if kind in self.schema.kinds:
                    self.bodies[alias] = Body(entity, kind, fields, position, tick)
            case 1:  # Fields
                if body := self.bodies.get(protocol.read_alias(change)):
                    body.fields |= self._read_fields(change, body.kind)
            case 2:  # Walk out
                alias, _position = protocol.read_update(change, anchor, shift)
                self.bodies.pop(alias, None)
            case 3:  # Leave
                alias, _why = protocol.read_alias(change), change.unsigned(8)
                self.bodies.pop(alias, None)
            case 4:  # Jump
                alias, position = protocol.read_update(change, anchor, shift)
                if body := self.bodies.get(alias):
                    body.position, body.placed_at = position, tick

    def _apply_note(self, tag: int, note: Reader, welcome: Welcome) -> None:
        match tag:
            case 16:  # Own fields
                self.own_fields = (self.own_fields or {}) | self._read_fields(note, kind=note.uint())
            case 17:  # Record fields
                self.record |= note.fields(self.schema.record_field_names)
            case 18:  # Answer
                request_id, answer = protocol.read_answer(note)
                if request_id in self.answers:
                    self.answers[request_id] = answer
            case 25:  # Gateways
                welcome.gateways = note.addresses()
            case 26:  # Borders
                self.borders = Borders(note.uint(), [(item.rect(), item.uint()) for item in note.items(256)])
            case 27:  # Terrain
                self._keep_chunk(note)
            case 28:  # Move
                self.is_draining = True
            case 29:  # Pace
                self.pace = note.unsigned(8)
                require(1 <= self.pace <= 100, f"the pace is {self.pace}%")
            case 30:  # Schema
                welcome.schema = Schema(note.blob())
            case 31:  # Watched
                watched.apply_note(self.watched, note)

    def _read_fields(self, reader: Reader, kind: int) -> dict[str, Any]:
        known = self.schema.kinds.get(kind)
        return reader.fields(known.field_names if known else {})

    def _keep_chunk(self, note: Reader) -> None:
        space, place = note.uint(), (note.i32(), note.i32())
        rows = [note.unsigned(32) for _ in range(CHUNK_TILES)]
        if self.schema.space(space).tile_side is None:
            return
        if space not in self._chunks:  # Beside the open world, only the latest space is kept.
            self._chunks = {OPEN_WORLD: self._chunks[OPEN_WORLD], space: {}}
        self._chunks[space][place] = rows
