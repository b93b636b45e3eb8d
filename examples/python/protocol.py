"""The bytes of docs/protocol.md: its types, and the messages that are made of them."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgpack

VERSION = 1
GRAINS_PER_UNIT = 256
CHUNK_TILES = 32

T = TypeVar("T")


class Point(NamedTuple):
    """A position in grains."""

    x: int
    y: int

    def __str__(self) -> str:
        return f"({self.x / GRAINS_PER_UNIT:.1f}, {self.y / GRAINS_PER_UNIT:.1f})"


class Rect(NamedTuple):
    min: Point
    max: Point

    def centre(self) -> Point:
        return Point((self.min.x + self.max.x) // 2, (self.min.y + self.max.y) // 2)

    def nearest_to(self, point: Point) -> Point:
        x = max(self.min.x, min(point.x, self.max.x - 1))
        y = max(self.min.y, min(point.y, self.max.y - 1))
        return Point(x, y)


class Step(NamedTuple):
    """One tick of walking. 127 is full speed."""

    x: int
    y: int
    buttons: int = 0


@dataclass
class Kind:
    name: str
    field_names: dict[int, str]


@dataclass
class Welcome:
    player: int
    resume_pass: bytes
    gateways: list[str]
    tick_rate: int
    shift: int
    kinds: list[Kind]
    spaces: list[Rect]
    tile_side: int
    """In grains, or 0 if the open world has no map."""


@dataclass
class Snapshot:
    number: int
    tick: int
    space: int
    position: Point
    last_input: int

    @property
    def template(self) -> int:
        return self.space & 0xFF


class Reader:
    """Reads one message from front to back, and raises ValueError if it is malformed."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = 0

    def has_more(self) -> bool:
        return self.offset < len(self.data)

    def take(self, size: int) -> bytes:
        if self.offset + size > len(self.data):
            raise ValueError("it is cut short")
        self.offset += size
        return self.data[self.offset - size : self.offset]

    def rest(self) -> bytes:
        return self.take(len(self.data) - self.offset)

    def uint(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def tick(self) -> int:
        return self.uint(5)

    def point(self) -> Point:
        return Point(*struct.unpack("<ii", self.take(8)))

    def rect(self) -> Rect:
        return Rect(self.point(), self.point())

    def blob(self) -> bytes:
        """The protocol's `bytes`."""
        size = 0
        for shift in (0, 7, 14, 21):
            byte = self.uint(1)
            size |= (byte & 0x7F) << shift
            if byte < 0x80:
                return self.take(size)
        raise ValueError("a length has more than 4 bytes")

    def text(self) -> str:
        return self.blob().decode()

    def list_of(self, read_item: Callable[[], T]) -> list[T]:
        return [read_item() for _ in range(self.uint(2))]

    def addresses(self) -> list[str]:
        return [self.text() for _ in range(self.uint(1))]

    def skip_channel(self) -> None:
        match self.uint(1):
            case 0 | 3:  # nearby, the world
                pass
            case 1:  # a whisper
                self.take(8)
            case 2:  # named
                self.text()
            case unknown:
                raise ValueError(f"unknown channel {unknown}")

    def fields(self, kind: Kind) -> dict[str, Any]:
        inner, fields = Reader(self.blob()), {}
        while inner.has_more():
            name = kind.field_names[inner.uint(1)]
            # A game's maps may have numbers as keys.
            fields[name] = msgpack.unpackb(inner.blob(), strict_map_key=False, use_list=False)
        return fields

    def update(self, anchor: Point, shift: int) -> tuple[int, Point]:
        """An alias, and where its body is."""
        head, packed = self.uint(2), self.uint(4)
        alias = head & 0x1FFF
        extras = self.uint(1) if head & 0x8000 else 0
        if head & 0x8000 and extras not in (1, 2, 3):
            raise ValueError(f"unknown extras {extras}")
        if extras & 1:
            self.take(4)  # the height
        if extras & 2:
            return alias, self.point()

        def widen(low_bits: int, near: int) -> int:
            offset = ((low_bits - (near >> shift) + 2048) & 4095) - 2048
            return (((near >> shift) + offset) << shift) + ((1 << shift) >> 1)

        return alias, Point(widen(packed & 4095, anchor.x), widen(packed >> 12 & 4095, anchor.y))

    def snapshot(self) -> Snapshot:
        """A Snapshot, up to its updates."""
        number, tick = self.uint(4), self.tick()
        self.tick()  # the node's
        space, position = self.uint(4), self.point()
        self.take(4 + 4 + 2 + 1 + 4 + 1)  # height, velocity, yaw, teleports, speed, flags
        last_input = self.uint(4)
        self.take(4 + 4)  # for the simulator
        return Snapshot(number, tick, space, position, last_input)

    def welcome(self) -> Welcome:
        def field() -> tuple[int, str]:
            number, _private, name, _type = self.uint(1), self.uint(1), self.text(), self.text()
            return number, name

        def kind() -> Kind:
            name, _radius = self.text(), self.take(4)
            return Kind(name, dict(self.list_of(field)))

        def space() -> Rect:
            self.text()  # its name
            return self.rect()

        player = self.uint(8)
        self.take(16)  # the first request's id
        resume_pass, gateways = self.blob(), self.addresses()
        tick_rate = self.uint(2)
        self.take(4 + 4 + 4)  # the top speed, and the view's two radii
        shift = self.uint(1)
        self.take(4)  # bytes a second
        kinds = self.list_of(kind)
        self.list_of(field)  # the record's
        spaces, tile_side = self.list_of(space), self.uint(4)
        return Welcome(player, resume_pass, gateways, tick_rate, shift, kinds, spaces, tile_side)

    def chunk(self) -> tuple[tuple[int, int], list[int]]:
        """Its column and row among the chunks, and a bit for each of its tiles that is floor."""
        column, row, *rows = struct.unpack(f"<ii{CHUNK_TILES}I", self.take(8 + 4 * CHUNK_TILES))
        return (column, row), rows


def hello(ticket: str) -> bytes:
    return _framed(struct.pack("<BH", 1, VERSION) + _blob(ticket.encode()))


def resume(resume_pass: bytes, tries: int, last_input: int) -> bytes:
    return _framed(
        struct.pack("<BH", 16, VERSION) + _blob(resume_pass) + struct.pack("<II", tries, last_input)
    )


def show_borders() -> bytes:
    return _framed(bytes([10, 1]))


def controls(newest: int, recent: int, changes: int, first: int, steps: list[Step]) -> bytes:
    receipts = struct.pack("<IQ", newest, recent) + changes.to_bytes(5, "little")
    inputs = b"".join(struct.pack("<BbbH", 0, *step) for step in steps)
    return bytes([1]) + receipts + struct.pack("<I", first) + inputs


def _framed(message: bytes) -> bytes:
    return struct.pack("<H", len(message)) + message


def _blob(data: bytes) -> bytes:
    size, length = len(data), bytearray()
    while size >= 0x80:
        length.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*length, size]) + data
