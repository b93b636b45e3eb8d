// The guild's panel: the search for one, or the views of the player's own.

import type { Guild } from "worldmesh";

import { slugOf, titleFor } from "../address.js";
import { make } from "../dom.js";
import { drawHistory, drawInvitations } from "./groups.js";
import { GuildBank } from "./guild-bank.js";
import { GuildMembers } from "./guild-members.js";
import { drawRanks } from "./guild-ranks.js";
import { GuildSearch } from "./guild-search.js";
import type { Context, Panel } from "./panel.js";
import { keyed } from "./patch.js";
import { box, hint, labelled, type Part, prose, section, submit, textArea, textIn, views } from "./widgets.js";

const VIEWS = ["Members", "Chat", "Bank", "Log", "Ranks", "Manage"] as const;
const MAX_NOTICE_BYTES = 500;

export class GuildPanel implements Panel {
  readonly service = "guilds";
  readonly title = "Guild";
  readonly refreshSeconds = 5;
  readonly #context: Context;
  readonly #search: GuildSearch;
  readonly #members: GuildMembers;
  readonly #bank: GuildBank;
  #view: string = VIEWS[0];

  constructor(context: Context) {
    this.#context = context;
    this.#search = new GuildSearch(context);
    this.#members = new GuildMembers(context);
    this.#bank = new GuildBank(context);
  }

  get path(): string[] {
    return this.#context.social.guilds.current ? [slugOf(this.#view)] : [];
  }

  set path([view]: string[]) {
    this.#view = titleFor(view, VIEWS) ?? VIEWS[0];
  }

  waiting(): number {
    return this.#context.social.guilds.invitations.length + this.#members.waiting();
  }

  refresh(): Promise<void> | undefined {
    if (!this.#context.social.guilds.current) return this.#search.refresh();
    if (this.#view === "Members") return this.#members.refresh();
    return this.#view === "Log" ? this.#bank.refreshLog() : undefined;
  }

  draw(): Part[] {
    const guild = this.#context.social.guilds.current;
    const invitations = drawInvitations(this.#context, "guilds");
    if (!guild) return [invitations, ...this.#search.draw()];
    const all = [
      { title: "Members", count: this.#members.waiting(), parts: this.#members.draw(guild) },
      { title: "Chat", parts: drawHistory(this.#context, "guilds") },
      { title: "Bank", parts: this.#bank.draw(guild) },
      { title: "Log", parts: this.#bank.drawLog() },
      { title: "Ranks", parts: drawRanks(this.#context, guild) },
      { title: "Manage", parts: this.#drawManagement(guild) },
    ];
    const choose = (title: string): void => {
      this.#view = title;
      this.#context.showView();
    };
    const heading = make("h2", "", make("bdi", "", guild.name));
    return [invitations, keyed(guild.id, box("view", heading, guild.notice !== "" && prose(guild.notice), ...views(all, this.#view, choose)))];
  }

  #drawManagement(guild: Guild): Part[] {
    const { social: { guilds }, feedback } = this.#context;
    const name = (): HTMLElement => make("bdi", "", guild.name);
    const noticeParts = [labelled("Notice to the members", textArea("notice", MAX_NOTICE_BYTES, guild.notice)), submit("Save notice")];
    const noticeForm = feedback.form("notice", (data) => guilds.setNotice(textIn(data, "notice")), noticeParts, { done: "Notice saved." });
    const leaving =
      guilds.ownRank === 0
        ? [
            hint("To leave, first make another member the leader. To disband the guild, first empty its bank."),
            box("controls", feedback.carefulButton("Disband", ["Disband ", name(), " for good?"], () => guilds.disband())),
          ]
        : [
            hint("If the leader's character has been deleted, a member of the highest rank can take the guild over."),
            box(
              "controls",
              feedback.carefulButton("Leave guild", ["Leave ", name(), "?"], () => guilds.leave()),
              feedback.button("Take over", () => guilds.takeOver()),
            ),
          ];
    return [guilds.hasRight("EditNotice") && noticeForm, section("Membership", ...leaving)];
  }
}
