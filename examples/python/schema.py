"""The schema, in which a gateway describes its game: the bodies, the records, the spaces and the types."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wire import Point, Reader, Rect, require

OPEN_WORLD = 0
MAX_BYTES = 256 * 1024
MAX_TYPES = 16384
MAX_MEMBERS = 4096
MAX_KINDS = 4096
MAX_PUBLIC_RECORDS = 256
FORMS = "opaque nil bool unsigned signed float text bytes option list map tuple struct enum"
FORM_NAMES = dict(enumerate(FORMS.split()))


@dataclass
class Type:
    name: str
    form: str
    bits: int = 0
    members: list[tuple[str, int | None]] = field(default_factory=list)
    """What it is made of, as places in `Schema.types`. Only a struct and an enum name their members, and
    an enum's variant without data has no place."""


@dataclass
class Kind:
    name: str
    field_names: dict[int, str]


@dataclass
class RecordKind:
    """A kind of record besides the players'. Its types are places in `Schema.types`."""

    field_types: dict[str, int]
    request: int
    reply: int
    public: dict[str, int]
    """The ids of its named records that take requests."""


@dataclass
class Space:
    bounds: Rect
    is_plane: bool = False
    tile_side: int | None = None
    """In grains. A ground that is neither a plane nor tiles is unknown."""


UNKNOWN_SPACE = Space(Rect(Point(-(2**31), -(2**31)), Point(2**31, 2**31)))


class Messages(NamedTuple):
    """Places in `Schema.types`."""

    command: int
    request: int
    reply: int
    event: int


class Schema:
    def __init__(self, data: bytes) -> None:
        require(len(data) <= MAX_BYTES, "the schema is larger than 256 KiB")
        self.types: list[Type] = []
        self.kinds: dict[int, Kind] = {}
        self.record_field_names: dict[int, str] = {}
        self.record_kinds: dict[str, RecordKind] = {}
        self.tables: dict[str, dict[str, int]] = {}  # the types of each one's fields
        self.messages: Messages | None = None
        self._spaces: dict[int, Space] = {}  # by template
        # A type may name a later one, so count them first.
        self._type_count = sum(tag == 1 for tag, _ in Reader(data).parts())
        require(self._type_count <= MAX_TYPES, "the schema has too many types")
        for tag, part in Reader(data).parts():
            match tag:
                case 1:  # Type
                    self.types.append(self._read_type(part))
                case 2:  # Kind
                    number, name, _radius = part.uint(), part.text(), part.i32()
                    require(number < MAX_KINDS, f"a kind has the number {number}")
                    self.kinds[number] = Kind(name, self._read_field_names(part))
                case 3:  # Record
                    self.record_field_names = self._read_field_names(part)
                case 4:  # Space
                    template = part.unsigned(8)
                    self._spaces[template] = _read_space(part)
                case 5:  # Messages
                    self.messages = Messages(*(self._place(part.uint()) for _ in range(4)))
                case 6:  # Record kind
                    name = part.text()
                    self.record_kinds[name] = self._read_record_kind(part)
                case 7:  # Table
                    name = part.text()
                    self.tables[name] = self._read_field_types(part)
        require(OPEN_WORLD in self._spaces, "the schema lacks the open world")

    def space(self, number: int) -> Space:
        return self._spaces.get(number & 0xFF, UNKNOWN_SPACE)

    def has_request(self, name: str) -> bool:
        """Whether the game has a request of that name, which takes no data."""
        if self.messages is None:
            return False
        requests = self.types[self.messages.request]
        return requests.form == "enum" and (name, None) in requests.members

    def _place(self, place: int) -> int:
        require(place < self._type_count, f"the schema lacks type {place}")
        return place

    def _read_type(self, part: Reader) -> Type:
        result = Type(part.text(), FORM_NAMES.get(part.unsigned(8), "opaque"))
        match result.form:
            case "unsigned" | "signed" | "float":
                result.bits = part.unsigned(8)
            case "option" | "list":
                result.members = [("", self._place(part.uint()))]
            case "map":
                result.members = [("", self._place(part.uint())) for _ in range(2)]
            case "tuple":
                result.members = [("", self._place(item.uint())) for item in part.items(MAX_MEMBERS)]
            case "struct":
                result.members = [(item.text(), self._place(item.uint())) for item in part.items(MAX_MEMBERS)]
            case "enum":
                for item in part.items(MAX_MEMBERS):
                    name, data = item.text(), item.uint()
                    result.members.append((name, self._place(data - 1) if data else None))
        return result

    def _read_record_kind(self, part: Reader) -> RecordKind:
        field_types = self._read_field_types(part)
        request, reply = self._place(part.uint()), self._place(part.uint())
        public = {item.text(): item.unsigned(64) for item in part.items(MAX_PUBLIC_RECORDS)}
        return RecordKind(field_types, request, reply, public)

    def _read_field_names(self, part: Reader) -> dict[int, str]:
        return {number: name for number, name, _type in self._read_fields(part)}

    def _read_field_types(self, part: Reader) -> dict[str, int]:
        return {name: place for _number, name, place in self._read_fields(part)}

    def _read_fields(self, part: Reader) -> Iterator[tuple[int, str, int]]:
        """Each one's number, name and type."""
        for item in part.items(256):
            number, _flags = item.take(2)
            yield number, item.text(), self._place(item.uint())


def _read_space(part: Reader) -> Space:
    _name, bounds = part.text(), part.rect()
    require(bounds.min.x < bounds.max.x and bounds.min.y < bounds.max.y, "a space's bounds are empty")
    tag, ground = part.part()
    if tag != 1:
        return Space(bounds, is_plane=tag == 0)
    side = ground.i32()
    require(16 <= side <= 2**18, f"tiles have a side of {side}")
    return Space(bounds, tile_side=side)
