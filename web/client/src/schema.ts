// Reads the game's schema: its types, kinds, records, tables, spaces and messages.

import { GRAINS, ProtocolError, type Reader } from "./bytes.js";
import type { FieldInfo, KindInfo, MessageTypes, RecordKindInfo, SpaceInfo, TableInfo, TypeForm, TypeInfo, World } from "./model.js";

export type Schema = Pick<World, "types" | "kinds" | "record" | "recordKinds" | "tables" | "spaces" | "messages" | "tileSize">;

enum Part { Type = 1, Kind, Record, Space, Messages, RecordKind, Table }
enum Ground { Open, Tiles, Polygons }

const MAX_BYTES = 256 << 10;
const MAX_TYPES = 16_384;
const MAX_ITEMS = 4096;
const MAX_KINDS = 4096;
const MAX_FIELDS = 256;
const MAX_PUBLIC_RECORDS = 256;
const MIN_TILE_GRAINS = 16;
const MAX_TILE_GRAINS = 1 << 18;
const EDGE = 2 ** 31 / GRAINS;

/** These stand for the numbers that the schema lacks. */
const UNKNOWN_KIND: KindInfo = { name: "", seenWithin: undefined, fields: [] };
const UNKNOWN_SPACE: SpaceInfo = {
  name: "",
  bounds: { min: { x: -EDGE, y: -EDGE }, max: { x: EDGE, y: EDGE } },
  ground: "unknown",
  tileSize: undefined,
};

export const kindOf = ({ kinds }: Schema, kind: number): KindInfo => kinds[kind] ?? UNKNOWN_KIND;

/** The low 8 bits of a space are its template. */
export const spaceOf = ({ spaces }: Schema, space: number): SpaceInfo => spaces[space % 256] ?? UNKNOWN_SPACE;

export function readSchema(from: Reader): Schema {
  if (from.bytesLeft > MAX_BYTES) throw new ProtocolError(`the schema has more than ${MAX_BYTES} bytes`);
  const types: TypeInfo[] = [];
  const kinds: KindInfo[] = [];
  const spaces: SpaceInfo[] = [];
  const recordKinds: RecordKindInfo[] = [];
  const tables: TableInfo[] = [];
  let record: FieldInfo[] = [];
  let messages: MessageTypes = { command: 0, request: 0, reply: 0, event: 0, hasScripts: false };
  while (!from.isAtEnd) {
    const [tag, part] = from.part();
    switch (tag) {
      case Part.Type:
        if (types.length === MAX_TYPES) throw new ProtocolError(`the schema has more than ${MAX_TYPES} types`);
        types.push({ name: part.text(), ...readForm(part) });
        break;
      case Part.Kind: {
        const number = part.uint();
        if (number >= MAX_KINDS) throw new ProtocolError(`the schema has a kind with the number ${number}`);
        putAt(kinds, number, readKind(part), UNKNOWN_KIND);
        break;
      }
      case Part.Record:
        record = part.list(MAX_FIELDS, readField);
        break;
      case Part.Space:
        putAt(spaces, part.u8(), readSpace(part), UNKNOWN_SPACE);
        break;
      case Part.Messages:
        messages = { command: part.uint(), request: part.uint(), reply: part.uint(), event: part.uint(), hasScripts: (part.u8() & 1) !== 0 };
        break;
      case Part.RecordKind:
        recordKinds.push(readRecordKind(part));
        break;
      case Part.Table:
        tables.push({ name: part.text(), fields: part.list(MAX_FIELDS, readField) });
        break;
    }
  }
  if (!spaces[0]?.name) throw new ProtocolError("the schema lacks the open world");
  const schema = { types, kinds, record, recordKinds, tables, spaces, messages, tileSize: spaces[0].tileSize };
  if (namedTypes(schema).some((index) => index >= types.length)) throw new ProtocolError("the schema names a type that it lacks");
  return schema;
}

function putAt<T>(list: T[], index: number, item: T, filler: T): void {
  while (list.length < index) list.push(filler);
  list[index] = item;
}

function readForm(from: Reader): TypeForm {
  switch (from.u8()) {
    case 1: return { form: "nil" };
    case 2: return { form: "bool" };
    case 3: return { form: "unsigned", bits: from.u8() };
    case 4: return { form: "signed", bits: from.u8() };
    case 5: return { form: "float", bits: from.u8() };
    case 6: return { form: "text" };
    case 7: return { form: "bytes" };
    case 8: return { form: "option", item: from.uint() };
    case 9: return { form: "list", item: from.uint() };
    case 10: return { form: "map", key: from.uint(), value: from.uint() };
    case 11: return { form: "tuple", items: from.list(MAX_ITEMS, (item) => item.uint()) };
    case 12: return { form: "struct", members: from.list(MAX_ITEMS, (item) => ({ name: item.text(), typeIndex: item.uint() })) };
    case 13: return { form: "enum", variants: from.list(MAX_ITEMS, readVariant) };
    default: return { form: "opaque" };
  }
}

function readVariant(from: Reader): { name: string; typeIndex: number | undefined } {
  const name = from.text();
  const data = from.uint();
  return { name, typeIndex: data === 0 ? undefined : data - 1 };
}

function readField(from: Reader): FieldInfo {
  return { number: from.u8(), isPrivate: (from.u8() & 1) !== 0, name: from.text(), typeIndex: from.uint(), type: from.text() };
}

function readKind(from: Reader): KindInfo {
  const name = from.text();
  const radius = from.length();
  return { name, seenWithin: radius < 0 ? undefined : radius, fields: from.list(MAX_FIELDS, readField) };
}

function readRecordKind(from: Reader): RecordKindInfo {
  return {
    name: from.text(),
    fields: from.list(MAX_FIELDS, readField),
    request: from.uint(),
    reply: from.uint(),
    public: from.list(MAX_PUBLIC_RECORDS, (item) => ({ name: item.text(), id: item.u64() })),
  };
}

function readSpace(from: Reader): SpaceInfo {
  const name = from.text();
  const bounds = from.rect();
  if (bounds.min.x >= bounds.max.x || bounds.min.y >= bounds.max.y) throw new ProtocolError("a space has empty bounds");
  const [ground, content] = from.part();
  if (ground === Ground.Polygons) return { name, bounds, ground: "polygons", tileSize: undefined };
  if (ground !== Ground.Tiles) return { name, bounds, ground: ground === Ground.Open ? "open" : "unknown", tileSize: undefined };
  const side = content.i32();
  if (side < MIN_TILE_GRAINS || side > MAX_TILE_GRAINS) throw new ProtocolError(`a space has tiles with a side of ${side} grains`);
  return { name, bounds, ground: "tiles", tileSize: side / GRAINS };
}

/** Every place in `types` that the schema refers to. */
function namedTypes({ types, kinds, record, recordKinds, tables, messages }: Schema): number[] {
  const fields = [...kinds, ...recordKinds, ...tables].flatMap((owner) => owner.fields).concat(record);
  const { command, request, reply, event } = messages;
  const requests = recordKinds.flatMap((kind) => [kind.request, kind.reply]);
  return [command, request, reply, event].concat(requests, fields.map((field) => field.typeIndex), types.flatMap(partsOf));
}

function partsOf(type: TypeForm): readonly number[] {
  switch (type.form) {
    case "option":
    case "list": return [type.item];
    case "map": return [type.key, type.value];
    case "tuple": return type.items;
    case "struct": return type.members.map((member) => member.typeIndex);
    case "enum": return type.variants.flatMap((variant) => variant.typeIndex ?? []);
    default: return [];
  }
}
