// What the panels of parties and guilds have alike: invitations, and chat with a history.

import type { GroupInvitation } from "worldmesh";

import { make, scrollable } from "../dom.js";
import type { Context } from "./panel.js";
import { keyed } from "./patch.js";
import { box, detail, entry, hint, listSection, nameOf, type Part, speech, submit, textIn, textInput } from "./widgets.js";
import { timeLeftText } from "./words.js";

type Group = "parties" | "guilds";

export function drawInvitations({ social, feedback }: Context, service: Group): Part {
  const drawOne = ({ group, guildName, from, expiresMs }: GroupInvitation): HTMLElement =>
    entry(
      group,
      [nameOf(from.id, from.name), " invites you to ", guildName === undefined ? "a party" : make("bdi", "", guildName), detail(timeLeftText(expiresMs))],
      feedback.button("Join", () => social[service].accept(group), { className: "primary" }),
      feedback.button("Decline", () => social[service].decline(group)),
    );
  return listSection("Invitations", social[service].invitations.map(drawOne));
}

export function drawInviteForm({ social, feedback }: Context, service: Group): HTMLElement {
  const parts = [textInput("name", "Player to invite", { required: true }), submit("Invite")];
  return feedback.form("invite", (data) => social[service].invite(textIn(data, "name")), parts, { className: "row", done: "Invitation sent." });
}

export function drawHistory({ social, feedback, say }: Context, service: Group): Part[] {
  const blocked = new Set(social.friends.contacts.filter(({ relation }) => relation === "Blocked").map(({ player }) => player));
  const lines = social[service].lines.filter(({ from }) => !blocked.has(from.id)).map(({ number, from, text, timeMs }) => {
    const line = keyed(number, make("li", "", nameOf(from.id, from.name), " ", speech(text)));
    return Object.assign(line, { title: new Date(timeMs).toLocaleString() });
  });
  const label = service === "parties" ? "Say to the party" : "Say to the guild";
  const parts = [textInput("line", label, { required: true, maxLength: 512 }), submit("Say", "")];
  return [
    lines.length > 0 ? scrollable(box("history", make("ul", "", ...lines))) : hint(`Nothing has been said yet. In the chat, ${service === "parties" ? "/p" : "/g"} also writes here.`),
    feedback.form("say", (data) => say(service, textIn(data, "line")), parts, { className: "row" }),
  ];
}
