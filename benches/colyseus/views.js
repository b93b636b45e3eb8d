// Keeps each client's StateView to the players near it. A view is touched only when one enters or leaves.

import { WORLD_SIDE } from "./workloads.js";

/** As in Worldmesh, a player leaves a view a tenth further out than it enters. */
const LEAVE_SHARE = 1.1;

export class Views {
  constructor(radius) {
    this.radius = radius;
    this.side = Math.floor(WORLD_SIDE / radius) + 1;
    this.cells = Array.from({ length: this.side ** 2 }, () => []);
  }

  update(walkers) {
    for (const cell of this.cells) cell.length = 0;
    for (const walker of walkers) this.cells[this.#line(walker.y) * this.side + this.#line(walker.x)].push(walker);
    for (const walker of walkers) {
      this.#dropFar(walker);
      this.#addNear(walker);
    }
  }

  #line(coordinate) {
    return Math.floor(coordinate / this.radius);
  }

  #dropFar(watcher) {
    for (const other of watcher.seen) {
      if (isWithin(watcher, other, this.radius * LEAVE_SHARE)) continue;
      watcher.seen.delete(other);
      watcher.view.remove(other.player);
    }
  }

  #addNear(watcher) {
    const column = this.#line(watcher.x);
    const row = this.#line(watcher.y);
    for (let y = Math.max(row - 1, 0); y <= Math.min(row + 1, this.side - 1); y++) {
      for (let x = Math.max(column - 1, 0); x <= Math.min(column + 1, this.side - 1); x++) {
        for (const other of this.cells[y * this.side + x]) {
          if (!isWithin(watcher, other, this.radius) || watcher.seen.has(other)) continue;
          watcher.seen.add(other);
          watcher.view.add(other.player);
        }
      }
    }
  }
}

function isWithin(a, b, radius) {
  return (a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= radius ** 2;
}
