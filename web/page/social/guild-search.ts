// For a player without a guild: finding one, applying to it, and founding one.

import type { EntityId, GuildSummary } from "worldmesh";

import { make } from "../dom.js";
import { skin } from "../game.js";
import { Pager } from "./pager.js";
import type { Context } from "./panel.js";
import { button, detail, entry, hint, type Part, searchForm, section, submit, textIn, textInput } from "./widgets.js";
import { counted, moneyText } from "./words.js";

const MAX_APPLICATION_BYTES = 300;

export class GuildSearch {
  readonly #context: Context;
  readonly #found: Pager<GuildSummary>;
  #applied = new Set<EntityId>();
  /** The guild to which an application is being written. */
  #chosen: EntityId | undefined;

  constructor(context: Context) {
    const { social } = context;
    this.#context = context;
    this.#found = new Pager(context, (after) => social.guilds.search("", after));
    social.on("guild", (guild) => guild && this.#applied.delete(guild.id));
  }

  async refresh(): Promise<void> {
    this.#applied = new Set(await this.#context.social.guilds.appliedTo());
    await this.#found.reload();
  }

  draw(): Part[] {
    const { social: { guilds }, feedback } = this.#context;
    const search = (data: FormData): void => {
      feedback.clear();
      void this.#found.start((after) => guilds.search(textIn(data, "name"), after));
    };
    const price = skin.social?.prices?.guild;
    const foundParts = [textInput("name", "Name of the new guild", { required: true }), submit("Found guild")];
    return [
      section(
        "Join a guild",
        searchForm("row", search, textInput("name", "Start of a guild's name"), submit("Search", "")),
        ...this.#found.draw((guild) => this.#drawGuild(guild), "No guild found."),
      ),
      section(
        "Or start your own",
        feedback.form("found", (data) => guilds.found(textIn(data, "name")), foundParts, { className: "row" }),
        price !== undefined && hint(`Founding a guild costs ${moneyText(price)}.`),
      ),
    ];
  }

  #drawGuild({ id, name, members }: GuildSummary): HTMLElement {
    const { social: { guilds }, feedback, redraw } = this.#context;
    const about = [make("bdi", "", name), detail(counted(members, "member"), this.#applied.has(id) && ". You have applied.")];
    const choose = (guild: EntityId | undefined): void => {
      this.#chosen = guild;
      redraw();
    };
    const apply = async (data: FormData): Promise<void> => {
      await guilds.apply(id, textIn(data, "text"));
      this.#applied.add(id);
      choose(undefined);
    };
    const withdraw = async (): Promise<void> => {
      await guilds.decline(id);
      this.#applied.delete(id);
    };
    if (this.#applied.has(id)) return entry(id, about, feedback.button("Withdraw", withdraw));
    if (id !== this.#chosen) return entry(id, about, button("Apply", () => choose(id)));
    const row = entry(id, about, button("Cancel", () => choose(undefined)));
    const parts = [textInput("text", "A few words about you", { maxLength: MAX_APPLICATION_BYTES }), submit("Send application")];
    row.append(feedback.form("apply", apply, parts, { className: "row" }));
    return row;
  }
}
