// The player's own room: its teams, its controls and its chat.

import type { LobbyEvents, Mode, Room, RoomMember } from "worldmesh";

import { linkTo } from "../address.js";
import { make, scrollable } from "../dom.js";
import type { Context } from "../social/panel.js";
import { keyed } from "../social/patch.js";
import { box, detail, entry, hint, list, nameOf, type Part, presenceDot, section, speech, submit, tag, textIn, textInput } from "../social/widgets.js";
import { capitalized, counted } from "../social/words.js";
import { sizeText, teamName } from "./words.js";

const MAX_LINES = 50;
/** In an address, a room's code follows this. */
export const ROOM = "room";

export class RoomView {
  readonly #context: Context;
  /** The server keeps none. */
  #lines: (LobbyEvents["line"] & { number: number })[] = [];

  constructor(context: Context) {
    this.#context = context;
    context.lobby.on("line", (line) => {
      this.#lines = [...this.#lines.slice(1 - MAX_LINES), { ...line, number: (this.#lines.at(-1)?.number ?? 0) + 1 }];
      context.redraw();
    });
    let shown = context.lobby.room?.id;
    context.lobby.on("room", (room) => {
      if (room?.id !== shown) this.#lines = [];
      shown = room?.id;
    });
  }

  draw(room: Room, mode: Mode | undefined): Part[] {
    const { lobby, feedback } = this.#context;
    const facts = [room.name && capitalized(room.mode), sizeText(room), room.region, room.hasPassword && "with a password", room.name && !room.isListed && "unlisted"];
    const inviteParts = [textInput("name", "Player to invite", { required: true }), submit("Invite", "")];
    const isOpen = room.phase === "Open";
    return [
      box("about", make("h2", "", make("bdi", "", room.name || capitalized(room.mode))), detail(facts.filter(Boolean).join(", "))),
      room.code !== "" && make("p", "card", "Others can join with the code ", make("b", "code", room.code), " or the link ", make("span", "link", linkTo(["lobby", ROOM, room.code]))),
      ...Array.from({ length: room.teams }, (_, team) => this.#drawTeam(room, team)),
      ...(isOpen ? this.#drawControls(room, mode) : [hint(room.phase === "Playing" ? "The match is being played." : "Everyone must accept the match.")]),
      isOpen && feedback.form("invite", (data) => lobby.invite(textIn(data, "name")), inviteParts, { className: "row", done: "Invitation sent." }),
      this.#drawChat(),
    ];
  }

  #drawTeam(room: Room, team: number): HTMLElement {
    const { client, lobby, feedback } = this.#context;
    const members = room.members.filter((member) => member.team === team);
    const rows = members.map((member) => this.#drawMember(room, member));
    if (room.phase === "Open" && members.length < room.teamSize) {
      const isOwn = members.some(({ player }) => player === client.me.id);
      rows.push(entry("free", [detail(counted(room.teamSize - members.length, "free place"))], !isOwn && feedback.button("Move here", () => lobby.setTeam(team))));
    }
    return section(room.teams > 1 ? teamName(team) : "Players", list(rows, "No one is left."));
  }

  #drawMember(room: Room, { player, name, role, isReady, awaySinceMs }: RoomMember): HTMLElement {
    const { client, lobby, feedback } = this.#context;
    const canManage = room.owner === client.me.id && player !== client.me.id && room.phase === "Open";
    const isAsked = room.phase !== "Playing" && player !== room.owner;
    return entry(
      player,
      [
        presenceDot(awaySinceMs === undefined),
        nameOf(player, name),
        player === room.owner && tag("Owner"),
        role !== undefined && tag(capitalized(role)),
        awaySinceMs !== undefined && tag("Away"),
        isAsked && tag(isReady ? "Ready" : "Not ready"),
      ],
      canManage && feedback.button("Make owner", () => lobby.handOver(player)),
      canManage && feedback.button("Kick", () => lobby.kick(player)),
    );
  }

  #drawControls({ owner, members }: Room, mode: Mode | undefined): Part[] {
    const { client, lobby, feedback } = this.#context;
    const leave = feedback.button("Leave room", () => lobby.leave());
    if (owner !== client.me.id) {
      const isReady = members.some((member) => member.player === client.me.id && member.isReady);
      const toggle = feedback.button(isReady ? "I am not ready" : "I am ready", () => lobby.setReady(!isReady), { className: isReady ? "" : "primary" });
      return [box("controls", toggle, leave), hint("The owner starts the match once everyone is ready.")];
    }
    const missing = (mode?.minPlayers ?? 1) - members.length;
    const start = feedback.button("Start match", () => lobby.start(), { className: "primary" });
    start.disabled = missing > 0 || members.some(({ player, isReady }) => player !== owner && !isReady);
    return [box("controls", start, leave), start.disabled && hint(missing > 0 ? `Waiting for ${counted(missing, "more player")}.` : "Waiting for everyone to be ready.")];
  }

  #drawChat(): HTMLElement {
    const { feedback, say } = this.#context;
    const lines = this.#lines.map(({ number, from, text }) => keyed(number, make("li", "", nameOf(from.id, from.name), " ", speech(text))));
    const parts = [textInput("line", "Say to the room", { required: true, maxLength: 512 }), submit("Say", "")];
    return section(
      "Room chat",
      lines.length > 0 && scrollable(box("history", make("ul", "", ...lines))),
      feedback.form("say", (data) => say("room", textIn(data, "line")), parts, { className: "row" }),
    );
  }
}
