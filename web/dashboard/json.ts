// JSON whose whole numbers stay exact. A game's ids and serial numbers have 64 bits, and a `number` holds 53.

export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

const LONG_NUMBER = /(^|[\s:,[])-?\d{16}/;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
/** While the text is parsed, a long number is an object with this one key. */
const MARK = "\0digits";

export const isObject = (value: Json | undefined): value is JsonObject => typeof value === "object" && value !== null && !Array.isArray(value);

/** A whole number that is too large for a `number` becomes a `bigint`. */
export function parseExactly(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  const isLong = (token: string) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked = text.replace(STRING_OR_NUMBER, (token) => (isLong(token) ? JSON.stringify({ [MARK]: token }) : token));
  return JSON.parse(marked, (_, value: Json) => {
    const digits = isObject(value) && value[MARK];
    return typeof digits === "string" && isLong(digits) ? BigInt(digits) : value;
  });
}

export function stringifyExactly(value: Json): string {
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${value.map(stringifyExactly).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${stringifyExactly(member)}`);
  return `{${members.join(",")}}`;
}
