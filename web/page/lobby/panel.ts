// The lobby's panel.

import type { MatchResult, Mode, Rating, RoomInvitation, RoomListing } from "worldmesh";

import { slugOf, titleFor } from "../address.js";
import { make } from "../dom.js";
import { skin } from "../game.js";
import { Pager } from "../social/pager.js";
import type { Context, Panel } from "../social/panel.js";
import { detail, entry, hint, list, listSection, nameOf, type Part, section, tag, views } from "../social/widgets.js";
import { agoText, capitalized, timeLeftText } from "../social/words.js";
import { drawModes, drawWait } from "./queue.js";
import { ROOM, RoomView } from "./room.js";
import { drawMakeForm, RoomFinder } from "./rooms.js";
import { changeText, resultText } from "./words.js";

/** The first view has the modes, the queue or the room, whichever the player is at. */
const [PLAY, ROOMS, NEW_ROOM, WATCH, RESULTS] = ["Play", "Rooms", "New room", "Watch", "Results"];

const canShow = (mode: string): boolean => skin.modes?.[mode]?.play !== undefined;

export class LobbyPanel implements Panel {
  readonly service = "lobby";
  readonly title = "Lobby";
  readonly refreshSeconds = 3;
  readonly #context: Context;
  readonly #room: RoomView;
  readonly #finder: RoomFinder;
  readonly #running: Pager<RoomListing>;
  #offer: { modes: Mode[]; regions: string[] } | undefined;
  #view = PLAY;
  #queuedMs: number | undefined;
  #checkedMs = 0;

  constructor(context: Context) {
    const { lobby } = context;
    this.#context = context;
    this.#room = new RoomView(context);
    this.#finder = new RoomFinder(context);
    this.#running = new Pager(context, (after) => lobby.list({ isPlaying: true, after }));
    let wasSeated = false;
    const noteSeat = (): void => {
      if (!lobby.queue) this.#queuedMs = undefined;
      if (this.#isSeated && !wasSeated) {
        this.#view = PLAY;
        this.#finder.code = "";
      }
      wasSeated = this.#isSeated;
      context.redraw();
    };
    lobby.on("queue", noteSeat);
    lobby.on("room", noteSeat);
    lobby.on("readyCheck", () => (this.#checkedMs = Date.now()));
  }

  get #isSeated(): boolean {
    return (this.#context.lobby.room ?? this.#context.lobby.queue) !== undefined;
  }

  get path(): string[] {
    const code = { [PLAY]: this.#context.lobby.room?.code, [ROOMS]: this.#finder.code }[this.#view];
    return code ? [ROOM, code] : [slugOf(this.#view)];
  }

  set path([view, code = ""]: string[]) {
    const isOtherRoom = view === ROOM && code !== this.#context.lobby.room?.code;
    this.#finder.code = isOtherRoom ? code : "";
    this.#view = isOtherRoom ? ROOMS : (titleFor(view, [ROOMS, NEW_ROOM, WATCH, RESULTS]) ?? PLAY);
  }

  waiting(): number {
    return this.#context.lobby.invitations.length;
  }

  async refresh(): Promise<void> {
    const { lobby } = this.#context;
    this.#offer ??= await lobby.modes();
    if (this.#view === ROOMS) await this.#finder.refresh();
    if (this.#view === WATCH) await this.#running.reload();
    if (lobby.queue && this.#queuedMs === undefined) {
      // The ticket may have been matched meanwhile.
      const ticket = await lobby.ticket().catch(() => undefined);
      if (ticket && lobby.queue) this.#queuedMs = Date.now() - ticket.waitedMs;
    }
  }

  draw(): Part[] {
    if (!this.#offer) return [hint("Loading…")];
    const { modes, regions } = this.#offer;
    const { lobby, showView } = this.#context;
    const unlessSeated = (parts: Part[]): Part[] => (this.#isSeated ? [hint(`Leave your ${lobby.room ? "room" : "queue"} first. It is under Play.`)] : parts);
    const canWatch = modes.some(({ name, kind }) => kind === "Relayed" && canShow(name));
    const all = [
      { title: PLAY, parts: this.#drawSeat(modes, regions) },
      { title: ROOMS, parts: unlessSeated(this.#finder.draw(modes)) },
      { title: NEW_ROOM, parts: unlessSeated([drawMakeForm(this.#context, modes, regions)]) },
      ...(canWatch ? [{ title: WATCH, parts: this.#running.draw((listing) => this.#drawRunning(listing, modes), "No match is being played just now.") }] : []),
      { title: RESULTS, parts: this.#drawResults() },
    ];
    if (this.#view === WATCH && !canWatch) this.#view = PLAY;
    const choose = (title: string): void => {
      this.#finder.code = "";
      this.#view = title;
      showView();
    };
    return [listSection("Invitations", lobby.invitations.map((invitation) => this.#drawInvitation(invitation))), ...views(all, this.#view, choose)];
  }

  #drawSeat(modes: Mode[], regions: string[]): Part[] {
    const { room, queue } = this.#context.lobby;
    if (room) return this.#room.draw(room, modes.find(({ name }) => name === room.mode));
    return queue ? drawWait(this.#context, queue, this.#queuedMs, this.#checkedMs) : drawModes(this.#context, modes, regions);
  }

  #drawInvitation({ room, name, mode, from, expiresMs }: RoomInvitation): HTMLElement {
    const { lobby, feedback } = this.#context;
    return entry(
      room,
      [nameOf(from.id, from.name), " invites you to ", make("bdi", "", name), detail(`${capitalized(mode)}, ${timeLeftText(expiresMs)}`)],
      feedback.button("Join", () => lobby.join(room), { className: "primary" }),
      feedback.button("Decline", () => lobby.decline(room)),
    );
  }

  #drawRunning({ room, name, mode, owner, players, hasPassword, playing }: RoomListing, modes: Mode[]): HTMLElement {
    const { lobby, feedback, watch } = this.#context;
    const isShown = modes.some((it) => it.name === mode && it.kind === "Relayed" && it.hasSpectators) && canShow(mode) && !hasPassword;
    return entry(
      room,
      [make("bdi", "", name || capitalized(mode)), name !== "" && tag(capitalized(mode)), detail(nameOf(0n, owner), players > 1 && ` and ${players - 1} more`)],
      isShown && playing !== undefined ? !lobby.playing && feedback.button("Watch", () => watch(playing)) : detail("No spectators"),
    );
  }

  #drawResults(): Part[] {
    const { lobby, feedback, watch } = this.#context;
    const drawRating = ({ mode, rating, matches }: Rating): HTMLElement =>
      entry(mode, [capitalized(mode), detail(`After ${matches} rated ${matches === 1 ? "match" : "matches"}`)], make("b", "", rating.toFixed(0)));
    const drawResult = (result: MatchResult): HTMLElement => {
      const { id, mode, kind, endedMs, ratingChange } = result;
      const rating = ratingChange === undefined ? "unrated" : `rating ${changeText(ratingChange)}`;
      const canReplay = kind === "Relayed" && canShow(mode) && !lobby.playing;
      return entry(id, [make("b", "", resultText(result)), tag(capitalized(mode)), detail(`${capitalized(agoText(endedMs))}, ${rating}`)], canReplay && feedback.button("Replay", () => watch(id)));
    };
    return [listSection("Your ratings", lobby.ratings.map(drawRating)), section("Your latest matches", list(lobby.results.map(drawResult), "You have played none yet."))];
  }
}
