// What a gateway sends about a game with clubs: the schema's parts, and the contents of the note Watched.

import { joined } from "../dist/bytes.js";
import { encodeValue } from "../dist/values.js";
import { list, schema, write } from "./gateway.js";

export const [SCHEMA, WATCHED] = [30, 31];
export const [REGISTRY, CLUB] = [(1n << 61n) + 1n, (1n << 61n) + 2n];

const field = (name, type) => write().u8(0).u8(0).text(name).uint(type).text("u64");

/** The content of a note Schema. It has only the type 0. */
export function clubSchema({ fieldType = 0, request = 0, reply = 0, rowType = 0, publicCount = 1 } = {}) {
  const named = Array.from({ length: publicCount }, () => write().text("clubs").int(8, REGISTRY));
  const parts = write()
    .part(6, write().text("registry").bytes(list()).uint(request).uint(reply).bytes(list(...named)))
    .part(6, write().text("club").bytes(list(field("gold", fieldType))).uint(0).uint(0).bytes(list()))
    .part(7, write().text("member").bytes(list(field("given", rowType))));
  return write().bytes(joined(schema(), parts.finish()));
}

export const about = (record, tag) => write().int(8, record).u8(tag);
export const begun = (record = CLUB) => about(record, 0).text("club");
export const changed = (name, value) => about(CLUB, 1).text(name).bytes(encodeValue(value));
/** Without `fields`, the row is gone. */
export const row = (key, fields) => about(CLUB, 2).text("member").bytes(key).bytes(fields === undefined ? [] : encodeValue(fields));
export const ready = () => about(CLUB, 3);
export const ended = (record = CLUB) => about(record, 4);

const changes = (tag, content) => write().part(2, write().bytes(write().uint(1).int(8, 0).uint(0).finish()).part(tag, content)).finish();
const WATCH = [begun(), changed("gold", 5), row([1], { given: 5 }), ready(), row([1], { given: 6 }), row([1]), ended()];

/** A whole watch, as steps in the form of the vectors'. */
export const CLUB_STEPS = [changes(SCHEMA, clubSchema()), ...WATCH.map((note) => changes(WATCHED, note))].map((message) => ({
  stream: Buffer.from(message).toString("hex"),
}));
