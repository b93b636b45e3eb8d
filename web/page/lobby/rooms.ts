// Finding, joining and making a room.

import type { EntityId, Mode, RoomListing } from "worldmesh";

import { make } from "../dom.js";
import { Pager } from "../social/pager.js";
import type { Context } from "../social/panel.js";
import { box, button, checkbox, detail, entry, hint, labelled, nameOf, type Part, searchForm, section, select, submit, tag, textIn, textInput } from "../social/widgets.js";
import { capitalized } from "../social/words.js";
import { modeOption } from "./words.js";

const passwordInput = (label: string): HTMLElement => textInput("password", label, { type: "password", autocomplete: "new-password" });

/** Not trimmed, since a space in it counts. */
const passwordIn = (data: FormData): string | undefined => String(data.get("password") ?? "") || undefined;

export function drawMakeForm({ lobby, feedback }: Context, modes: Mode[], regions: string[]): HTMLElement {
  const makeRoom = (data: FormData): Promise<unknown> =>
    lobby.make({
      mode: String(data.get("mode")),
      name: textIn(data, "name"),
      password: passwordIn(data),
      region: textIn(data, "region") || undefined,
      tags: textIn(data, "tags").split(",").map((word) => word.trim()).filter(Boolean),
      isUnlisted: data.has("unlisted"),
    });
  const regionOptions = [{ value: "", label: "Any" }, ...regions.map((region) => ({ value: region, label: region }))];
  return feedback.form("make", makeRoom, [
    labelled("Room's name", textInput("name", "", { required: true, maxLength: 48 })),
    box("row", labelled("Mode", select("mode", modes.map(modeOption))), regions.length > 0 && labelled("Region", select("region", regionOptions))),
    labelled("Password (optional)", passwordInput("")),
    labelled("Tags, with commas between (optional)", textInput("tags")),
    checkbox("unlisted", "yes", "Unlisted: joined only by its code or an invitation"),
    submit("Make room"),
  ]);
}

export class RoomFinder {
  /** That of the room which the page's address names. It is offered for joining. */
  code = "";
  readonly #context: Context;
  readonly #found: Pager<RoomListing>;
  /** The room whose password is being asked for. */
  #locked: EntityId | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.#found = new Pager(context, (after) => context.lobby.list({ after }));
  }

  refresh(): Promise<void> {
    return this.#found.reload();
  }

  draw(modes: Mode[]): Part[] {
    const { lobby, feedback } = this.#context;
    const search = (data: FormData): void => {
      const filter = { name: textIn(data, "name") || undefined, mode: String(data.get("mode") ?? "") || undefined };
      feedback.clear();
      void this.#found.start((after) => lobby.list({ ...filter, after }));
    };
    const codeParts = [textInput("code", "Room's code", { required: true, defaultValue: this.code }), passwordInput("Password, if any"), submit("Join by code")];
    const modeChoice = Object.assign(select("mode", [{ value: "", label: "Any mode" }, ...modes.map(modeOption)]), { ariaLabel: "Mode to find" });
    return [
      this.code !== "" && hint("The link has filled in a room's code. Press Join by code to enter that room."),
      feedback.form(`code ${this.code}`, (data) => lobby.join(textIn(data, "code"), passwordIn(data)), codeParts, { className: "row wrapping" }),
      section(
        "Open rooms",
        searchForm("row wrapping", search, textInput("name", "Part of a name"), modeChoice, submit("Search", "")),
        ...this.#found.draw((listing) => this.#drawListing(listing), "No open room was found. You can make one under New room."),
      ),
    ];
  }

  #drawListing({ room, name, mode, region, tags, owner, players, capacity, hasPassword }: RoomListing): HTMLElement {
    const { lobby, feedback, redraw } = this.#context;
    const askPassword = (): void => {
      this.#locked = room;
      redraw();
    };
    const join = hasPassword ? button("Join…", askPassword) : feedback.button("Join", () => lobby.join(room));
    join.disabled = players >= capacity;
    const facts = detail(`${capitalized(mode)}, ${players} of ${capacity} players, ${region ? `in ${region}, ` : ""}owned by `, nameOf(0n, owner));
    const row = entry(room, [make("bdi", "", name), hasPassword && tag("Password"), ...tags.map(tag), facts], this.#locked !== room && join);
    const parts = [passwordInput("This room's password"), submit("Join")];
    if (this.#locked === room) row.append(feedback.form("password", (data) => lobby.join(room, passwordIn(data)), parts, { className: "row" }));
    return row;
  }
}
