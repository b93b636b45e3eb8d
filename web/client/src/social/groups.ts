// What parties and guilds have alike: invitations, and chat with a history.

import type { EntityId } from "../model.js";
import type { Table } from "./tables.js";
import { type Integer, type Person, readPerson, type WirePerson } from "./wire.js";

export interface GroupInvitation {
  /** The party or the guild. */
  readonly group: EntityId;
  readonly to: "party" | "guild";
  /** Undefined for a party. */
  readonly guildName: string | undefined;
  readonly from: Person;
  /** Like every time in the services, it is in milliseconds since 1970. */
  readonly expiresMs: number;
}

export interface ChatLine {
  /** It rises with each line. */
  readonly number: number;
  readonly from: Person;
  /** Show it as text, and never as markup. */
  readonly text: string;
  readonly timeMs: number;
}

export const INVITATIONS: Table<GroupInvitation> = {
  name: "social_invitation",
  read: (row: { group: Integer; to: "Party" | { Guild: string }; from: WirePerson; expires_ms: Integer }) => ({
    group: BigInt(row.group),
    to: row.to === "Party" ? "party" : "guild",
    guildName: row.to === "Party" ? undefined : row.to.Guild,
    from: readPerson(row.from),
    expiresMs: Number(row.expires_ms),
  }),
};

export const LINES: Table<ChatLine> = {
  name: "social_line",
  read: (row: { number: Integer; from: WirePerson; text: string; time_ms: Integer }) => ({
    number: Number(row.number),
    from: readPerson(row.from),
    text: row.text,
    timeMs: Number(row.time_ms),
  }),
};
