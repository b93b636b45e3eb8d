"""The types of docs/protocol.md, of which every message is made."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgpack

GRAINS_PER_UNIT = 256


class Malformed(Exception):
    """A server has sent something that breaks the protocol."""


class CutShort(Malformed):
    """A value runs past the end of what holds it."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Malformed(problem)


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


class Reader:
    """Reads from front to back. Whatever is left unread is ignored, which lets the protocol grow."""

    def __init__(self, data: bytes | bytearray) -> None:
        self.data = data
        self.offset = 0

    def has_more(self) -> bool:
        return self.offset < len(self.data)

    def take(self, size: int) -> bytes:
        if self.offset + size > len(self.data):
            raise CutShort("a value runs past the end of what holds it")
        self.offset += size
        return bytes(self.data[self.offset - size : self.offset])

    def unsigned(self, bits: int) -> int:
        return int.from_bytes(self.take(bits // 8), "little")

    def i32(self) -> int:
        return int.from_bytes(self.take(4), "little", signed=True)

    def f32(self) -> float:
        return float(struct.unpack("<f", self.take(4))[0])

    def uint(self) -> int:
        number = 0
        for shift in range(0, 56, 7):
            byte = self.unsigned(8)
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                require(number < 2**53, "a number is 2^53 or more")
                return number
        raise Malformed("a number has more than 8 bytes")

    def sint(self) -> int:
        number = self.uint()
        return (number >> 1) ^ -(number & 1)

    def blob(self) -> bytes:
        """The protocol's `bytes`."""
        return self.take(self.uint())

    def nested(self) -> "Reader":
        return Reader(self.blob())

    def part(self) -> tuple[int, "Reader"]:
        return self.unsigned(8), self.nested()

    def parts(self) -> Iterator[tuple[int, "Reader"]]:
        while self.has_more():
            yield self.part()

    def items(self, limit: int) -> list["Reader"]:
        """The protocol's `list of`."""
        content = self.nested()
        items: list[Reader] = []
        while content.has_more():
            require(len(items) < limit, f"a list has more than {limit} items")
            items.append(content.nested())
        return items

    def text(self) -> str:
        try:
            return self.blob().decode()
        except UnicodeDecodeError:
            raise Malformed("a text is not UTF-8") from None

    def point(self) -> Point:
        return Point(self.i32(), self.i32())

    def rect(self) -> Rect:
        return Rect(self.point(), self.point())

    def addresses(self) -> list[str]:
        return [item.text() for item in self.items(256)]

    def fields(self, names: dict[int, str]) -> dict[str, Any]:
        """Those whose numbers are in `names`."""
        return {
            names[number]: unpack(value.data) for number, value in self.nested().parts() if number in names
        }


def unpack(value: bytes | bytearray) -> object:
    """Decode one of the game's MessagePack values."""
    # A game's maps may have numbers or tuples as keys.
    unpacker = msgpack.Unpacker(max_buffer_size=2 * len(value) + 1, strict_map_key=False, use_list=False)
    try:
        # msgpack allocates an array by its stated length. Skipping allocates nothing, and shows that every
        # array has its items.
        unpacker.feed(value)
        unpacker.skip()
        require(unpacker.tell() == len(value), "bytes follow a MessagePack value")
        unpacker.feed(value)
        return unpacker.unpack()
    except (msgpack.UnpackException, ValueError, TypeError, RecursionError) as error:
        raise Malformed(f"a MessagePack value is unreadable: {error!r}") from None


def uint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def blob(data: bytes) -> bytes:
    return uint(len(data)) + data


def part(tag: int, content: bytes) -> bytes:
    return bytes([tag]) + blob(content)
