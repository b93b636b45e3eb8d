// The panel of friends, requests and blocks.

import type { Contact, EntityId, Place, Relation } from "worldmesh";

import type { Context, Panel } from "./panel.js";
import { button, detail, entry, list, listSection, nameOf, type Part, presenceDot, section, submit, textIn, textInput } from "./widgets.js";
import { placeText } from "./words.js";

export class FriendsPanel implements Panel {
  readonly service = "friends";
  readonly title = "Friends";
  readonly refreshSeconds = 3;
  readonly #context: Context;
  #places = new Map<EntityId, Place | undefined>();

  constructor(context: Context) {
    this.#context = context;
  }

  waiting(): number {
    return this.#contacts("Received").length;
  }

  async refresh(): Promise<void> {
    const hasFriendOnline = this.#contacts("Friend").some(({ isOnline }) => isOnline);
    const playing = hasFriendOnline ? await this.#context.social.friends.presence() : [];
    this.#places = new Map(playing.map(({ player, place }) => [player, place]));
  }

  draw(): Part[] {
    const { social: { friends }, feedback } = this.#context;
    const drawReceived = ({ player, name }: Contact): HTMLElement =>
      entry(
        player,
        [nameOf(player, name)],
        feedback.button("Accept", () => friends.add(player), { className: "primary" }),
        feedback.button("Decline", () => friends.remove(player)),
        feedback.button("Block", () => friends.block(player)),
      );
    const drawSent = ({ player, name }: Contact): HTMLElement => entry(player, [nameOf(player, name)], feedback.button("Withdraw", () => friends.remove(player)));
    const drawBlocked = ({ player, name }: Contact): HTMLElement => entry(player, [nameOf(player, name)], feedback.button("Unblock", () => friends.unblock(player)));
    const addParts = [textInput("name", "Player to add", { required: true }), submit("Add friend")];
    const blockParts = [textInput("name", "Player to block", { required: true }), submit("Block", "")];
    return [
      feedback.form("add", (data) => friends.add(textIn(data, "name")), addParts, { className: "row" }),
      listSection("Want to be your friend", this.#contacts("Received").map(drawReceived)),
      section("Your friends", list(this.#contacts("Friend").map((friend) => this.#drawFriend(friend)), "No friends yet. Add one by their character's name.")),
      listSection("Waiting for their answer", this.#contacts("Sent").map(drawSent)),
      section(
        "Blocked",
        list(this.#contacts("Blocked").map(drawBlocked), "You get no lines, letters or invitations from a player whom you block."),
        feedback.form("block", (data) => friends.block(textIn(data, "name")), blockParts, { className: "row" }),
      ),
    ];
  }

  /** Those who are playing come first. */
  #contacts(relation: Relation): Contact[] {
    const contacts = this.#context.social.friends.contacts.filter((contact) => contact.relation === relation);
    return contacts.sort((a, b) => Number(b.isOnline) - Number(a.isOnline) || a.name.localeCompare(b.name));
  }

  #drawFriend({ player, name, isOnline }: Contact): HTMLElement {
    const { social, feedback, startWhisper } = this.#context;
    const place = this.#places.get(player);
    const online = place ? `Online at ${placeText(place)}` : "Online";
    const isInParty = social.parties.current?.members.some(({ id }) => id === player) ?? false;
    const canInvite = isOnline && social.has("parties") && !isInParty;
    return entry(
      player,
      [presenceDot(isOnline), nameOf(player, name), detail(isOnline ? online : "Offline")],
      isOnline && button("Whisper", () => startWhisper(player, name)),
      canInvite && feedback.button("Invite to party", () => social.parties.invite(player), { done: "Invitation sent." }),
      feedback.carefulButton("Remove", ["Remove ", nameOf(player, name), " from your friends?"], () => social.friends.remove(player)),
    );
  }
}
