// Finds players, accounts and other records, by a part of a name or by an id.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { address, amend, queryOf } from "../address.js";
import { load, nullIfAbsent } from "../api.js";
import { Icon } from "../widgets.js";
import { Card, Title } from "./layout.js";
import { isPlayerId, linkToPage, PersonLink, plainName } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import type { Account, Named, PlayerSummary } from "./schema.js";

const MAX_FOUND = 50;
const MAX_NAME_CHARS = 254;
/** A search starts when typing has paused for so long. */
const PAUSE_MS = 250;
const MAX_ID = 2n ** 64n - 1n;
/** As in `market@main`. */
const NAMED_RECORD = /^\w*@\w+$/;

interface Found {
  players: PlayerSummary[];
  accounts: Account[];
  records: Named[];
}

async function find(text: string): Promise<Found> {
  const query = queryOf({ name: text, limit: MAX_FOUND });
  const players = await load<PlayerSummary[]>(`players${query}`);
  const accounts = await load<Account[]>(`accounts${query}`);
  const records = await load<Named[]>(`records${query}`);
  const isId = /^\d+$/.test(text) && BigInt(text) <= MAX_ID;
  if (isId) {
    const account = await load<Account>(`accounts/${text}`).catch(nullIfAbsent);
    if (account) accounts.unshift(account);
  }
  if (isId || NAMED_RECORD.test(text)) {
    const [named] = await load<Named[]>(`names${queryOf({ ids: text })}`);
    const exists = named !== undefined || (await load(`records/${encodeURIComponent(text)}`).catch(nullIfAbsent)) !== null;
    if (exists && isPlayerId(text)) players.unshift({ id: Number(text), name: named?.name ?? "", account: null });
    else if (exists) records.unshift({ id: named?.id ?? text, kind: named?.kind ?? "record", name: named?.name || text });
  }
  return { players, accounts, records };
}

const More = ({ of }: { of: unknown[] }) => (of.length >= MAX_FOUND ? <p class="faint">These are the first {MAX_FOUND}. Type more of the name to narrow them.</p> : null);

function Matches({ found: { players, accounts, records } }: { found: Found }) {
  if (players.length + accounts.length + records.length === 0) return <p role="status">No player, account or record matches.</p>;
  return (
    <>
      {players.length > 0 && (
        <Card title="Players">
          <ul class="entries">{players.map((player) => <li key={player.id} class="line"><PersonLink person={player} /> <span class="faint end">{player.id}</span></li>)}</ul>
          <More of={players} />
        </Card>
      )}
      {accounts.length > 0 && (
        <Card title="Accounts">
          <ul class="entries">
            {accounts.map(({ id, name, ban, characters }) => (
              <li key={id}>
                <p class="line"><bdi>{name}</bdi> {ban && <span class="badge death">banned</span>} <span class="faint end">{id}</span></p>
                <p class="line">
                  <span class="faint">{characters.length > 0 ? "Characters:" : "No characters."}</span>
                  {characters.map((character) => <PersonLink key={character.id} person={character} />)}
                </p>
              </li>
            ))}
          </ul>
        </Card>
      )}
      {records.length > 0 && (
        <Card title="Guilds and other records">
          <ul class="entries">
            {records.map(({ id, kind, name }) => <li key={id} class="line"><a href={linkToPage(id)}><bdi>{name}</bdi></a> <span class="badge">{plainName(kind)}</span></li>)}
          </ul>
          <More of={records} />
        </Card>
      )}
    </>
  );
}

function Results({ text }: { text: string }) {
  return <Loaded resource={useResource(text, () => find(text))}>{(found) => <Matches found={found} />}</Loaded>;
}

export function Find() {
  const asked = address.value.params.q ?? "";
  const [typed, setTyped] = useState(asked);
  const box = useRef<HTMLInputElement>(null);
  const ask = () => amend({ q: typed || undefined });
  useLayoutEffect(() => box.current?.focus(), []);
  useLayoutEffect(() => setTyped(asked), [asked]);
  useLayoutEffect(() => {
    if (typed === asked) return;
    const timer = setTimeout(ask, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, asked]);
  return (
    <div class="narrow">
      <Title text="Find a player" />
      <form
        class="search"
        role="search"
        onSubmit={(event) => {
          event.preventDefault();
          ask();
        }}
      >
        <Icon name="search" />
        <input
          ref={box}
          type="search"
          dir="auto"
          aria-label="Name, account or id"
          placeholder="Name, account or id"
          autocomplete="off"
          autocapitalize="none"
          maxLength={MAX_NAME_CHARS}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </form>
      {asked.trim() ? <Results text={asked.trim()} /> : <p class="faint">Type any part of a player's or a guild's name, an account's whole name, or an id.</p>}
    </div>
  );
}
