// What a game master can do to a player.

import { hasStatus, messageOf, send } from "../api.js";
import { capitalized, counted } from "../format.js";
import { Field, textOf } from "../panels/dialog.js";
import { OPEN_WORLD, spaces } from "../state.js";
import { ActionDialog, type Outcome } from "./action.js";
import { forgetNames, isolated, nameOf } from "./names.js";
import type { Account, Person, PlayerSummary } from "./schema.js";

const HOUR = 3600;
const DAY = 24 * HOUR;
const DURATIONS = [["10 minutes", 600], ["1 hour", HOUR], ["1 day", DAY], ["7 days", 7 * DAY], ["30 days", 30 * DAY]] as const;

interface Props {
  player: Person;
}

const hasLeft = (player: Person, consequence: string): Outcome => ({ warning: `${capitalized(nameOf(player))} is not in the world, so ${consequence}.` });

const Reason = () => <Field label="Reason" hint="The player sees it."><input name="reason" dir="auto" autocomplete="off" /></Field>;

function Duration({ usual }: { usual: number }) {
  return (
    <Field label="For how long">
      <select name="seconds">
        {DURATIONS.map(([text, seconds]) => <option key={text} value={seconds} selected={seconds === usual}>{text}</option>)}
        <option value="">For good</option>
      </select>
    </Field>
  );
}

function numberOf(form: FormData, name: string): number | undefined {
  const text = textOf(form, name);
  return text === "" ? undefined : Number(text);
}

const termsOf = (form: FormData) => ({ reason: textOf(form, "reason"), seconds: numberOf(form, "seconds") });

export function KickDialog({ player }: Props) {
  const kick = async (form: FormData) => {
    const { was_in_world } = await send<{ was_in_world: boolean | null }>("POST", `players/${player.id}/kick`, { reason: textOf(form, "reason") });
    if (was_in_world === null) return { warning: `The kick is on its way, but the object server of ${nameOf(player)} has not confirmed it.` };
    return was_in_world ? `Kicked ${nameOf(player)}` : hasLeft(player, "there was no one to kick");
  };
  return (
    <ActionDialog title={`Kick ${nameOf(player)}?`} action="Kick" isGrave run={kick}>
      <p>This ends their login. They can come back at once.</p>
      <Reason />
    </ActionDialog>
  );
}

export function MuteDialog({ player }: Props) {
  const mute = (form: FormData) => send("POST", `players/${player.id}/mute`, termsOf(form)).then(() => `Muted ${nameOf(player)}`);
  return (
    <ActionDialog title={`Mute ${nameOf(player)}?`} action="Mute" run={mute}>
      <p>Every character of their account is kept out of the chat. This replaces any earlier mute.</p>
      <Reason />
      <Duration usual={HOUR} />
    </ActionDialog>
  );
}

export function LiftMuteDialog({ player }: Props) {
  const lift = () => send("DELETE", `players/${player.id}/mute`).then(() => `Lifted the mute of ${nameOf(player)}`);
  return <ActionDialog title={`Lift the mute of ${nameOf(player)}?`} action="Lift the mute" run={lift}><p>They can chat again at once.</p></ActionDialog>;
}

export function BanDialog({ player, account }: Props & { account: Account }) {
  const ban = (form: FormData) => send("POST", `accounts/${account.id}/ban`, termsOf(form)).then(() => `Banned ${nameOf(player)}`);
  return (
    <ActionDialog title={`Ban ${nameOf(player)}?`} action="Ban" isGrave run={ban}>
      <p>This puts them out of the world, and keeps out their account with its {counted(account.characters.length, "character")}. It replaces any earlier ban.</p>
      <Reason />
      <Duration usual={DAY} />
    </ActionDialog>
  );
}

export function LiftBanDialog({ player, account }: Props & { account: Account }) {
  const lift = () => send("DELETE", `accounts/${account.id}/ban`).then(() => `Lifted the ban of ${nameOf(player)}`);
  return <ActionDialog title={`Lift the ban of ${nameOf(player)}?`} action="Lift the ban" run={lift}><p>They can sign in again at once.</p></ActionDialog>;
}

export function RenameDialog({ player }: Props) {
  const rename = async (form: FormData) => {
    const { name } = await send<PlayerSummary>("POST", `players/${player.id}/rename`, { name: textOf(form, "name") });
    forgetNames();
    return `Renamed ${nameOf(player)} to ${isolated(name)}`;
  };
  return (
    <ActionDialog title={`Rename ${nameOf(player)}?`} action="Rename" run={rename}>
      <Field label="New name" hint="Letters and rosters keep the name that they were written with.">
        <input name="name" dir="auto" autocomplete="off" required />
      </Field>
    </ActionDialog>
  );
}

export function MoveDialog({ player }: Props) {
  const zones = new Set(spaces.peek().filter(({ id, lasting }) => lasting && id !== OPEN_WORLD).map(({ name }) => name));
  const move = async (form: FormData) => {
    try {
      await send("POST", `players/${player.id}/move`, { space: textOf(form, "space") || undefined, x: numberOf(form, "x"), y: numberOf(form, "y") });
    } catch (error) {
      if (hasStatus(error, 409) && messageOf(error).includes("not in the world")) return hasLeft(player, "they were not moved");
      throw error;
    }
    return `Moved ${nameOf(player)}`;
  };
  return (
    <ActionDialog title={`Move ${nameOf(player)}?`} action="Move" run={move}>
      <p>They go to the floor that is nearest to the point. Without a point, they go to where new players start, or to the zone's centre.</p>
      <Field label="To">
        <select name="space">
          <option value="">The open world</option>
          {[...zones].map((name) => <option key={name} value={name}>{capitalized(name)}</option>)}
        </select>
      </Field>
      <div class="pair">
        <Field label="x"><input name="x" type="number" step="any" /></Field>
        <Field label="y"><input name="y" type="number" step="any" /></Field>
      </div>
    </ActionDialog>
  );
}
