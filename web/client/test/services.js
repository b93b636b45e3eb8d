// A gateway of a game that has services.

import { joined } from "../dist/bytes.js";
import { decodeValue, encodeValue } from "../dist/values.js";
import { about, SCHEMA, WATCHED } from "./clubs.js";
import { enter, list, schema, write } from "./gateway.js";

export const SERVICES = ["friends", "parties", "guilds", "mail", "market", "leaderboards"];
export const LOBBY = ["lobby", "lobby_door"];
export const ANSWER = 18;

export const addressOf = (service) => (1n << 61n) + BigInt([...SERVICES, ...LOBBY].indexOf(service));

export function announce(gateway, services) {
  const parts = write();
  for (const service of services) {
    parts.part(6, write().text(service).bytes(list()).uint(0).uint(0).bytes(list(write().text("main").int(8, addressOf(service)))));
  }
  gateway.change(SCHEMA, write().bytes(joined(schema(), parts.finish())));
}

export function lastRequest(gateway) {
  const from = gateway.messages.pop();
  return { tag: from.u8(), to: from.u64(), id: from.u128(), value: decodeValue(from.bytes()) };
}

export function commit(gateway, id, reply) {
  gateway.change(ANSWER, write().int(16, id).u8(0).bytes(reply === undefined ? [] : encodeValue(reply)));
}

export async function enterWith(t, services) {
  const [client, gateway] = await enter(t);
  announce(gateway, services);
  gateway.messages.length = 0;
  const tell = (note) => gateway.change(WATCHED, note);
  const watch = (record, kind, fields = {}) => {
    tell(about(record, 0).text(kind));
    for (const [name, value] of Object.entries(fields)) tell(about(record, 1).text(name).bytes(encodeValue(value)));
    tell(about(record, 3));
  };
  const putRow = (record, table, fields) => tell(about(record, 2).text(table).bytes([1]).bytes(fields ? encodeValue(fields) : []));
  return { client, gateway, tell, watch, putRow };
}
