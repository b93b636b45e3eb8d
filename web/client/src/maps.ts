// What has come of the open world's map, and of that of the latest other space.

import { GRAINS } from "./bytes.js";
import { Level } from "./level.js";
import type { SpaceInfo } from "./model.js";
import { Terrain } from "./terrain.js";

const OPEN_WORLD = 0;

export class Maps {
  readonly #bySpace = new Map<number, Terrain | Level>();
  /** Those that came on an earlier connection. */
  #earlier = new WeakSet<Terrain | Level>();

  /** What came while the schema gave the space another ground, or another size of tile, counts for nothing. */
  of(space: number, { ground, tileSize }: SpaceInfo): Terrain | Level | undefined {
    const map = this.#bySpace.get(space);
    const fits = map instanceof Terrain ? map.side / GRAINS === tileSize : ground === "polygons";
    return fits ? map : undefined;
  }

  /** The terrain to which a chunk of that space is added. `tileSize` is in units. */
  openTerrain(space: number, tileSize: number): Terrain {
    const map = this.#bySpace.get(space);
    return map instanceof Terrain && map.side === tileSize * GRAINS ? map : this.#keep(space, new Terrain(tileSize * GRAINS));
  }

  /** The level to which polygons of that space are added. */
  openLevel(space: number): Level {
    const map = this.#bySpace.get(space);
    return map instanceof Level && !this.#earlier.has(map) ? map : this.#keep(space, new Level());
  }

  /** A level is kept only until its polygons come again. A patch may have replaced it meanwhile, by one with fewer. */
  noteWelcome(): void {
    this.#earlier = new WeakSet(this.#bySpace.values());
  }

  clear(): void {
    this.#bySpace.clear();
  }

  #keep<M extends Terrain | Level>(space: number, map: M): M {
    for (const known of this.#bySpace.keys()) {
      if (space !== OPEN_WORLD && known !== OPEN_WORLD) this.#bySpace.delete(known);
    }
    this.#bySpace.set(space, map);
    return map;
  }
}
