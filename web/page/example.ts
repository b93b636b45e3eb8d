// The example game's `game.js`.

import type { Client, Entity, Me, Point } from "worldmesh";

import { hasMarks, marksOf } from "./example-marks.js";
import { playHostedTug } from "./lobby/hosted-tug.js";
import { playRelayedTug } from "./lobby/relayed-tug.js";
import type { Look, Scene, Skin } from "./skin.js";

type Serial = number | bigint;

interface Item {
  serial: Serial;
  ware: "Pelt" | "Potion";
}

interface Goods {
  gold: number | bigint;
  items: Item[];
}

/** What a player is in their latest match. */
interface Side {
  in_match: Serial;
  team: number;
}

interface Example {
  kinds: {
    player: { name: string; health: number; mana?: number; kills?: number; side?: Side | null };
    monster: { name: string; health: number };
    loot: { goods: Goods };
    missile: object;
    horse: object;
  };
  record: Partial<Goods>;
  command:
    | "Nova" | "Dash" | "Mount" | "Dismount" | "EnterCrypt" | "EnterVault" | "EnterTower" | "Use" | "Leave"
    | { Strike: { target: bigint; seen: number } }
    | { Shoot: { direction: [number, number] } }
    | { Grab: bigint };
  request: "Count" | "BuyPotion" | { Drink: Serial };
  reply: { gold: number | bigint; items: number };
  event: "Fell" | "Nova" | "Traded" | { Hit: { damage: number } } | { Looted: Goods } | { Stranded: string } | { Offered: object };
}

const [MELEE_REACH, LOOT_REACH, NOVA_RADIUS] = [4, 5, 6];
const [HEALTH, MANA, STRAY_HEALTH] = [100, 100, 30];
const WARES = { Pelt: "Rough Pelt", Potion: "Healing Potion" };
const HOUR_SECONDS = 3600;
/** No one strikes a body that is so far above or below. */
const FLOOR_HEIGHT = 3;
/** By the space's name. */
const HELP = new Map([
  ["vault", "The vault. Stand by a lever and press U to open the gate. The stairs in the east lead to the tower. X leaves."],
  ["tower", "The tower. Lighter floors are higher, and dashed ones are over your head. The ramp in the north-west rises to the east. Climb it, and press U at a lever or the ladder. X leaves."],
]);
/** By client, so that the next player on this page starts on foot. */
const mounted = new WeakSet<object>();

const isInOpenWorld = ({ me }: Client<Example>): boolean => me.space === 0;

function sideOf(body: Entity<Example> | Me<Example>): Side | undefined {
  return body.kind === "player" ? (body.fields.side ?? undefined) : undefined;
}

/** A player keeps their side after the match, so it counts only in the arena. */
function isOpponent({ me, space }: Client<Example>, body: Entity<Example> | Me<Example>): boolean {
  const own = sideOf(me);
  const other = sideOf(body);
  return space.name === "arena" && own !== undefined && own.in_match === other?.in_match && own.team !== other.team;
}

/** An opponent, a monster, or any kind that a script has added. */
function isFoe(client: Client<Example>, body: Entity<Example>): boolean {
  return isOpponent(client, body) || !["player", "loot", "missile", "horse"].includes(body.kind);
}

function nearest({ client }: Scene<Example>, isWanted: (body: Entity<Example>) => boolean, reach: number): Entity<Example> | undefined {
  const distance = ({ x, y }: Point): number => Math.hypot(x - client.predicted.x, y - client.predicted.y);
  const isLevelWith = ({ z }: Entity<Example>): boolean => Math.abs(z - client.predictedZ) <= FLOOR_HEIGHT;
  const inReach = [...client.entities.values()].filter((body) => isWanted(body) && isLevelWith(body) && distance(body) <= reach);
  return inReach.sort((a, b) => distance(a) - distance(b))[0];
}

export const skin: Skin<Example, Item, Serial, { health: number }> = {
  look(body, client): Look | undefined {
    switch (body.kind) {
      case "player": {
        const { name, health } = body.fields;
        const friendly = name ? "#5eead4" : "#7c93b8";
        return { shape: "drop", colour: isOpponent(client, body) ? "#f07178" : friendly, radius: name ? 0.7 : 0.55, label: name, health: health / HEALTH };
      }
      case "monster": {
        const { name, health } = body.fields;
        const colour = name ? "#fb923c" : "#f07178";
        return { shape: "arrow", colour, radius: name ? 0.75 : 0.6, label: name, isLabelFaint: true, health: health / STRAY_HEALTH };
      }
      case "loot": return { shape: "diamond", colour: "#ffd166", radius: 0.55 };
      case "missile": return { colour: "#e9d5ff", radius: 0.25 };
      case "horse": return { colour: "#a9805b", radius: 1.1 };
      default: return undefined;
    }
  },

  marks: marksOf,

  arrive({ client, log }) {
    const help = HELP.get(client.space.name);
    if (help) log(help);
  },

  meters: ({ me, record }) => [
    ...(me.kind === "player"
      ? [
          { label: "Health", value: me.fields.health, max: HEALTH, colour: "#f07178" },
          { label: "Mana", value: me.fields.mana ?? 0, max: MANA, colour: "#82aaff" },
          { label: "Kills", value: me.fields.kills ?? 0 },
        ]
      : []),
    { label: "Gold", value: Number(record.gold ?? 0) },
    { label: "Potions", value: record.items?.filter((item) => item.ware === "Potion").length ?? 0 },
  ],

  actions: [
    {
      code: "Space",
      label: "Strike",
      run(scene) {
        const foe = nearest(scene, (body) => isFoe(scene.client, body), MELEE_REACH);
        if (foe) scene.client.command({ Strike: { target: foe.id, seen: Math.round(scene.tick) } });
        else scene.float(scene.client.predicted, "no foe is in reach", "#94a3b8");
      },
    },
    {
      code: "KeyF",
      label: "Shoot",
      run: ({ client, pointer }) =>
        client.command({ Shoot: { direction: [pointer.x - client.predicted.x, pointer.y - client.predicted.y] } }),
    },
    { code: "KeyQ", label: "Nova", run: ({ client }) => client.command("Nova") },
    { code: "ShiftLeft", label: "Dash", run: ({ client }) => client.command("Dash") },
    {
      code: "KeyE",
      label: "Loot",
      run(scene) {
        const loot = nearest(scene, ({ kind }) => kind === "loot", LOOT_REACH);
        if (loot) scene.client.command({ Grab: loot.id });
        else scene.float(scene.client.predicted, "no loot is in reach", "#94a3b8");
      },
    },
    {
      code: "KeyR",
      label: "Drink",
      run({ client, log, float }) {
        const potion = client.record.items?.find((item) => item.ware === "Potion");
        if (potion) client.request({ Drink: potion.serial }).catch((error: Error) => log(error.message));
        else float(client.predicted, "no potion", "#94a3b8");
      },
    },
    {
      code: "KeyP",
      label: "Buy potion",
      run({ client, log, float }) {
        const announce = (): void => float(client.predicted, "a potion for 3 gold", "#ffd166");
        client.request("BuyPotion").then(announce, (error: Error) => log(error.message));
      },
    },
    {
      code: "KeyM",
      label: "Ride",
      run({ client }) {
        client.command(mounted.has(client) ? "Dismount" : "Mount");
        if (!mounted.delete(client)) mounted.add(client);
      },
    },
    { code: "KeyC", label: "Crypt", isShown: isInOpenWorld, run: ({ client }) => client.command(isInOpenWorld(client) ? "EnterCrypt" : "Leave") },
    { code: "KeyV", label: "Vault", isShown: isInOpenWorld, run: ({ client }) => client.command("EnterVault") },
    { code: "KeyT", label: "Tower", isShown: isInOpenWorld, run: ({ client }) => client.command("EnterTower") },
    { code: "KeyU", label: "Use", isShown: ({ space }) => hasMarks(space.name), run: ({ client }) => client.command("Use") },
    { code: "KeyX", label: "Leave", isShown: (client) => !isInOpenWorld(client), run: ({ client }) => client.command("Leave") },
  ],

  social: {
    money: "gold",
    items: ({ record }) => (record.items ?? []).map(({ serial, ware }) => ({ choice: serial, label: WARES[ware] })),
    labelOf: ({ ware }) => WARES[ware],
    categories: ["hides", "potions"],
    listingSeconds: [48 * HOUR_SECONDS, 12 * HOUR_SECONDS, HOUR_SECONDS, 60, 5],
    prices: { guild: 20, letter: 1 },
    destinations: [{ name: "crypt", label: "the crypt" }],
    partyMeters: ({ health }) => [{ label: "Health", value: health, max: HEALTH, colour: "#f07178" }],
  },

  modes: {
    duel: { about: "Fight in the arena, striking with Space. The first to fall loses." },
    brawl: { about: "Fight in the arena until anyone falls. A guard takes less from each blow." },
    tug: { about: "A tug of war: press Space faster than the other side.", play: playRelayedTug },
    "hosted tug": { about: "The tug of war in teams, run by one player's browser.", play: playHostedTug },
  },

  hear({ client, float, ring, log }, { source, position = client.predicted, event }) {
    if (event === "Nova") ring(position, NOVA_RADIUS, "#82aaff");
    if (event === "Fell" && source === client.me.id) {
      mounted.delete(client);
      log("You have fallen, and will be up in a moment.");
    }
    if (typeof event === "string") return;
    if ("Hit" in event) float(position, `−${event.Hit.damage}`, source === client.me.id ? "#f07178" : "#ffffff");
    if ("Stranded" in event) log(event.Stranded);
    if ("Looted" in event) {
      const { gold, items } = event.Looted;
      log(`You pick up ${[`${gold} gold`, ...items.map((item) => `a ${item.ware.toLowerCase()}`)].join(" and ")}.`);
    }
  },
};
