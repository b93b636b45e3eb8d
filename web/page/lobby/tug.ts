// The example game's tug of war, which only clients run. `example-game/tournament/tug.rs` has the same rules.

import type { RelayFrame, TeamPlayer } from "worldmesh";

/** The one input. */
export const PULL = Uint8Array.of(1);
/** A team that is so many pulls ahead has won. */
export const WINNING_LEAD = 12;
export const CHECKSUM_FRAMES = 10;

export const isPull = (data: Uint8Array): boolean => data.length === 1 && data[0] === PULL[0];

export class Tug {
  /** Of the first team. */
  lead = 0;
  checksum = 0;

  /** Present once it is decided. */
  get ranks(): number[] | undefined {
    return Math.abs(this.lead) >= WINNING_LEAD ? [Number(this.lead < 0), Number(this.lead > 0)] : undefined;
  }

  /** A player's first pull in a frame is the only one that counts. */
  apply(inputs: RelayFrame["inputs"], players: readonly TeamPlayer[]): void {
    for (const [seat, { team }] of players.entries()) {
      if (!this.ranks && inputs.some((input) => input.seat === seat && isPull(input.data))) this.lead += team === 0 ? 1 : -1;
    }
    this.checksum = (Math.imul(this.checksum, 31) + this.lead) >>> 0;
  }
}
