// The dialog in which the player reports another to the staff.

import { type Client, type EntityId, RequestError } from "worldmesh";

import type { Chat } from "./chat.js";
import { byId } from "./dom.js";
import { sentence } from "./social/words.js";

const MAX_REASON_BYTES = 512;

export class ReportDialog {
  readonly #client: Client;
  readonly #chat: Chat;
  readonly #signal: AbortSignal;
  readonly #dialog = byId<HTMLDialogElement>("report");
  readonly #form = byId<HTMLFormElement>("report-form");
  readonly #player = byId<HTMLSelectElement>("report-player");
  readonly #reason = byId<HTMLTextAreaElement>("report-reason");
  readonly #problem = byId("report-problem");
  /** A report that may have been filed. It is sent again under its id, so that the staff get it once. */
  #inDoubt: { player: EntityId; reason: string; id: bigint } | undefined;
  #isSending = false;

  constructor(client: Client, chat: Chat, signal: AbortSignal) {
    this.#client = client;
    this.#chat = chat;
    this.#signal = signal;
    const submit = (event: Event): void => {
      event.preventDefault();
      if (!this.#isSending) void this.#send();
    };
    const reportSpeaker = ({ target }: Event): void => {
      const speaker = (target as Element).closest<HTMLElement>("[data-player]");
      if (speaker?.dataset.player) this.open(chat.meet(BigInt(speaker.dataset.player), speaker.textContent));
    };
    this.#form.addEventListener("submit", submit, { signal });
    byId("lines").addEventListener("click", reportSpeaker, { signal });
    byId("open-report").addEventListener("click", () => this.open(), { signal });
    byId("cancel-report").addEventListener("click", () => this.#close(), { signal });
    signal.addEventListener("abort", () => {
      this.#close();
      this.#reset();
    });
  }

  /** It offers the players who have been seen or heard, with that one chosen. */
  open(chosen?: EntityId): void {
    const players = this.#chat.describePlayers(chosen);
    if (players.length === 0) return this.#chat.note("You have seen and heard no player whom you could report.");
    this.#reset();
    this.#player.append(new Option("Choose a player", ""), ...players.map(({ id, text }) => new Option(text, String(id), false, id === chosen)));
    this.#dialog.showModal();
    if (this.#player.value) this.#reason.focus();
  }

  /** A closed dialog's button would keep the focus until the next frame, and a second Enter would send the report again. */
  #close(): void {
    this.#dialog.close();
    this.#dialog.querySelector<HTMLElement>(":focus")?.blur();
  }

  #reset(): void {
    this.#form.reset();
    this.#player.replaceChildren();
    this.#problem.replaceChildren();
  }

  async #send(): Promise<void> {
    const player = BigInt(this.#player.value);
    const reason = this.#reason.value.trim();
    if (reason === "" || new TextEncoder().encode(reason).length > MAX_REASON_BYTES) {
      this.#problem.textContent = reason ? "That is too long. Please shorten it." : "Please say what happened.";
      return;
    }
    const repeats = this.#inDoubt?.player === player && this.#inDoubt.reason === reason ? this.#inDoubt.id : undefined;
    const isStillShown = (): boolean => this.#dialog.open && this.#player.value === String(player);
    this.#isSending = true;
    this.#problem.replaceChildren();
    try {
      await this.#client.report(player, reason, repeats);
      if (this.#signal.aborted) return;
      this.#inDoubt = undefined;
      if (isStillShown()) this.#close();
      this.#chat.note("Your report has been sent to the staff.");
    } catch (error) {
      if (this.#signal.aborted) return;
      const isUnknown = error instanceof RequestError && error.outcome === "unknown";
      if (isUnknown) this.#inDoubt = { player, reason, id: error.id };
      const text = isUnknown ? "Your report may not have arrived. Send it again: it will count once." : sentence(`your report was not sent: ${(error as Error).message}`);
      if (isStillShown()) this.#problem.textContent = text;
      else this.#chat.note(text);
    } finally {
      this.#isSending = false;
    }
  }
}
