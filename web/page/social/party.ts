// The party's panel.

import type { EntityId, Party, Person, Presence } from "worldmesh";

import { skin } from "../game.js";
import { drawMeter } from "../hud.js";
import { drawHistory, drawInvitations, drawInviteForm } from "./groups.js";
import type { Context, Panel } from "./panel.js";
import { box, detail, entry, hint, list, nameOf, type Part, presenceDot, section, tag } from "./widgets.js";
import { whereaboutsText } from "./words.js";

export class PartyPanel implements Panel {
  readonly service = "parties";
  readonly title = "Party";
  readonly refreshSeconds = 1;
  readonly #context: Context;
  #status = new Map<EntityId, Presence>();

  constructor(context: Context) {
    this.#context = context;
  }

  waiting(): number {
    return this.#context.social.parties.invitations.length;
  }

  async refresh(): Promise<void> {
    const { parties } = this.#context.social;
    const members = parties.current ? await parties.status() : [];
    this.#status = new Map(members.map((member) => [member.player, member]));
  }

  draw(): Part[] {
    const { client, social: { parties }, feedback } = this.#context;
    const party = parties.current;
    const invitations = drawInvitations(this.#context, "parties");
    const inviteForm = drawInviteForm(this.#context, "parties");
    if (!party) return [inviteForm, hint("You are in no party. Invite a player to start one."), invitations];
    const isLeader = party.leader === client.me.id;
    const destinations = isLeader ? (skin.social?.destinations ?? []) : [];
    return [
      isLeader && inviteForm,
      invitations,
      section(
        "Members",
        list(party.members.map((member) => this.#drawMember(party, member)), ""),
        box(
          "controls",
          ...destinations.map(({ name, label }) => feedback.button(`Travel to ${label}`, () => parties.travel(name))),
          feedback.button("Leave party", () => parties.leave()),
        ),
      ),
      section("Party chat", ...drawHistory(this.#context, "parties")),
    ];
  }

  #drawMember(party: Party, { id, name }: Person): HTMLElement {
    const { client, social: { parties }, feedback } = this.#context;
    const status = this.#status.get(id);
    const whereabouts = whereaboutsText(status?.isOnline ?? false, status?.place);
    const meters = status?.fields === undefined ? [] : (skin.social?.partyMeters?.(status.fields) ?? []);
    const canManage = party.leader === client.me.id && id !== client.me.id;
    return entry(
      id,
      [presenceDot(status?.isOnline ?? false), nameOf(id, name), id === party.leader && tag("Leader"), detail(status ? whereabouts : "…"), ...meters.map(drawMeter)],
      canManage && feedback.button("Make leader", () => parties.handOver(id)),
      canManage && feedback.button("Kick", () => parties.kick(id)),
    );
  }
}
