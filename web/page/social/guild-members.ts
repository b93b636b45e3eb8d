// A guild's members, and those who want to join.

import type { EntityId, Guild, GuildApplication, GuildMember, Place } from "worldmesh";

import { make } from "../dom.js";
import { drawInviteForm } from "./groups.js";
import type { Context } from "./panel.js";
import { keyed } from "./patch.js";
import { button, detail, entry, list, listSection, nameOf, type Part, presenceDot, prose, section, select, tag } from "./widgets.js";
import { whereaboutsText } from "./words.js";

/** A guild may have thousands, so they are drawn so many at a time. */
const MEMBERS_AT_ONCE = 50;

export class GuildMembers {
  readonly #context: Context;
  /** Of those who are playing. It is unknown until the server has answered. */
  #places: Map<EntityId, Place | undefined> | undefined;
  #shown = MEMBERS_AT_ONCE;

  constructor(context: Context) {
    this.#context = context;
  }

  /** The applications that the player could review. */
  waiting(): number {
    const { guilds } = this.#context.social;
    const count = guilds.applications.length;
    return count > 0 && guilds.hasRight("Invite") ? count : 0;
  }

  async refresh(): Promise<void> {
    const places = new Map<EntityId, Place | undefined>();
    let after: string | undefined;
    do {
      const page = await this.#context.social.guilds.roster(after);
      for (const { player, place } of page.rows) places.set(player, place);
      after = page.next;
    } while (after !== undefined);
    this.#places = places;
  }

  draw(guild: Guild): Part[] {
    const { social: { guilds }, redraw } = this.#context;
    const isOnline = ({ player }: GuildMember): number => Number(this.#places?.has(player) ?? false);
    const members = guilds.members.sort((a, b) => isOnline(b) - isOnline(a) || a.rank - b.rank || a.name.localeCompare(b.name));
    const own = { rank: guilds.ownRank ?? Infinity, canPromote: guilds.hasRight("Promote"), canKick: guilds.hasRight("Kick") };
    const rows = members.slice(0, this.#shown).map((member) => this.#drawMember(guild, member, own));
    const showMore = (): void => {
      this.#shown += MEMBERS_AT_ONCE;
      redraw();
    };
    const canInvite = guilds.hasRight("Invite");
    const title = this.#places ? `${members.filter(isOnline).length} of ${members.length} online` : "Members";
    return [
      canInvite && drawInviteForm(this.#context, "guilds"),
      canInvite && listSection("Applications", guilds.applications.map((application) => this.#drawApplication(application))),
      keyed("members", section(title, list(rows, ""), members.length > rows.length && button("Show more", showMore))),
    ];
  }

  #drawApplication({ player, name, text }: GuildApplication): HTMLElement {
    const { social: { guilds }, feedback } = this.#context;
    return entry(
      player,
      [nameOf(player, name), text !== "" && prose(text)],
      feedback.button("Accept", () => guilds.review(player, true), { className: "primary" }),
      feedback.button("Reject", () => guilds.review(player, false)),
    );
  }

  #drawMember(guild: Guild, member: GuildMember, own: { rank: number; canPromote: boolean; canKick: boolean }): HTMLElement {
    const { social: { guilds }, feedback } = this.#context;
    const { player, name, rank } = member;
    const place = this.#places?.get(player);
    const isOnline = this.#places?.has(player) ?? false;
    const whereabouts = whereaboutsText(isOnline, place);
    const isJunior = rank > own.rank;
    const handOver = ["Make ", nameOf(player, name), " the leader of ", make("bdi", "", guild.name), "? Only they can undo that."];
    return entry(
      player,
      [presenceDot(isOnline), nameOf(player, name), tag(guild.ranks[rank]?.name ?? ""), detail(this.#places ? whereabouts : "…")],
      isJunior && own.canPromote && this.#drawRankChoice(guild, member, own.rank),
      isJunior && own.rank === 0 && feedback.carefulButton("Make leader", handOver, () => guilds.handOver(player)),
      isJunior && own.canKick && feedback.carefulButton("Kick", ["Kick ", nameOf(player, name), " out of the guild?"], () => guilds.kick(player)),
    );
  }

  #drawRankChoice(guild: Guild, { player, rank }: GuildMember, ownRank: number): HTMLElement {
    const { social: { guilds }, feedback } = this.#context;
    const options = guild.ranks.map(({ name }, place) => ({ value: String(place), label: name })).slice(ownRank + 1);
    // With the rank in its key, it is replaced when someone else changes that rank.
    const choice = keyed(rank, select("rank", options, String(rank)));
    choice.ariaLabel = "Rank";
    choice.onchange = async (event) => {
      const changed = event.currentTarget as HTMLSelectElement;
      const hasSucceeded = await feedback.run(changed, () => guilds.setRank(player, Number(changed.value)));
      if (!hasSucceeded) changed.value = String(rank);
    };
    return choice;
  }
}
