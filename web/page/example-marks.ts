// The levers, doors, ladders and warps of the example game's vault and tower. A client is not sent a map's objects,
// so they are read from the two files. This reads only as much of each format as those files use.

import type { Client, Point } from "worldmesh";

import towerFile from "../../example-game/tower.gltf";
import vaultFile from "../../example-game/vault.tmx";
import type { Mark } from "./skin.js";

interface MapObject extends Pick<Mark, "x" | "y" | "z" | "size"> {
  name: string;
  class: string | undefined;
}

interface LevelNode {
  name: string;
  translation?: [number, number, number];
  scale?: [number, number, number];
  extras?: { class?: string; to?: string };
}

/** A tile's side is one unit. */
function readTiled(text: string): MapObject[] {
  const map = new DOMParser().parseFromString(text, "text/xml").documentElement;
  const tilePixels = Number(map.getAttribute("tilewidth"));
  return [...map.querySelectorAll("object")].map((object) => {
    const units = (name: string): number => Number(object.getAttribute(name)) / tilePixels;
    const size = { x: units("width"), y: units("height") };
    const middle = { x: units("x") + size.x / 2, y: units("y") + size.y / 2 };
    return { ...middle, size, name: object.getAttribute("name") ?? "", class: object.getAttribute("type") ?? undefined };
  });
}

/** No node has a parent or a rotation, and each mesh is a unit wide. The far end of a link is given the class `link` too. */
function readLevel(text: string): MapObject[] {
  const { nodes } = JSON.parse(text) as { nodes: LevelNode[] };
  return nodes.map(({ name, translation: [x, z, y] = [0, 0, 0], scale, extras }) => {
    const isLinked = nodes.some((other) => other.extras?.to === name);
    return { x, y, z, size: scale && { x: scale[0], y: scale[2] }, name, class: isLinked ? "link" : extras?.class };
  });
}

/** By the space's name. */
const OBJECTS = new Map([["vault", readTiled(vaultFile)], ["tower", readLevel(towerFile)]]);

export const hasMarks = (space: string): boolean => OBJECTS.has(space);

/** Each of the two maps has one door, which is marked while it is closed. */
export function marksOf(client: Pick<Client, "space" | "isFloor" | "floorPolygons">): Mark[] {
  const isClosed = (door: Point): boolean => client.isFloor(door) === false || client.floorPolygons.some((polygon) => polygon.isClosed);
  return (OBJECTS.get(client.space.name) ?? []).flatMap(({ x, y, z, size, name, class: kind }): Mark[] => {
    switch (kind) {
      case "lever": return [{ x, y, z, colour: "#fbbf24", label: "lever (U)" }];
      case "link": return [{ x, y, z, colour: "#7dd3fc", label: `${name} (U)` }];
      case "door": return isClosed({ x, y }) ? [{ x, y, z, size, colour: "#fbbf24", label: name }] : [];
      case "warp": return [{ x, y, z, size, colour: "#c4b5fd", label: name }];
      default: return [];
    }
  });
}
