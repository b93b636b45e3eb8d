// What a client knows and is told. Lengths are in units, and angles in radians from the x axis towards the y axis.

/** Ids use all 64 bits. Inside a game's own values a small one arrives as a number: use `BigInt(id)`. */
export type EntityId = bigint;

/** A game's types. Declare an interface of this shape, and give it to `Client.connect`. */
export interface Game {
  /** Each kind's name, with the fields that a client may see. */
  kinds: object;
  /** What a player sees of their record. */
  record: object;
  command: unknown;
  request: unknown;
  event: unknown;
}

/** For a client that knows no game in particular. */
export interface AnyGame extends Game {
  kinds: Record<string, Record<string, unknown>>;
  record: Record<string, unknown>;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Rect {
  readonly min: Point;
  readonly max: Point;
}

export interface Pose extends Point {
  readonly z: number;
  readonly yaw: number;
}

/** Test `kind` to narrow `fields`. */
export type Kinded<G extends Game> = {
  [K in keyof G["kinds"]]: { readonly kind: K; readonly fields: Readonly<G["kinds"][K]> };
}[keyof G["kinds"]];

/** Another body in view. The same object is updated for as long as it is in view. */
export type Entity<G extends Game = AnyGame> = Kinded<G> & Body;

export interface Body extends Pose {
  readonly id: EntityId;
  /** One that is not moving will not be updated until it is. */
  readonly isMoving: boolean;
  /** Whether its last update was a teleport, which should not be drawn as a walk. */
  readonly hasTeleported: boolean;
  /** The tick of its last update. In a crowd, distant bodies are updated less often. */
  readonly updated: number;
}

/** The player's own body, exactly as its node last had it. */
export type Me<G extends Game = AnyGame> = Kinded<G> & OwnBody;

export interface OwnBody extends Pose {
  readonly id: EntityId;
  /** Two instances of one template have different numbers. */
  readonly space: number;
  readonly tick: number;
  /** In units a second. */
  readonly velocity: Point;
  /** How fast a full step takes it. */
  readonly speed: number;
  readonly isCarried: boolean;
  readonly isConcealed: boolean;
  /** Changes with each teleport. */
  readonly teleports: number;
  readonly lastInput: number;
}

export interface FieldInfo {
  readonly number: number;
  readonly name: string;
  /** As the game writes it in Rust. */
  readonly type: string;
  readonly isPrivate: boolean;
}

export interface KindInfo {
  readonly name: string;
  readonly seenWithin: number | undefined;
  readonly fields: readonly FieldInfo[];
}

export interface SpaceInfo {
  readonly name: string;
  readonly bounds: Rect;
}

export interface World {
  /** Send one step in each tick, or fewer while the client's `pace` is under 1. */
  readonly tickHz: number;
  readonly topSpeed: number;
  /** The widest. The game may narrow it. */
  readonly viewRadius: number;
  readonly leaveRadius: number;
  /** 0 for no limit. */
  readonly bytesPerSecond: number;
  readonly kinds: readonly KindInfo[];
  readonly record: readonly FieldInfo[];
  /** The open world, and then the game's zones and templates. */
  readonly spaces: readonly SpaceInfo[];
  /** The side of a tile, if the open world has a map. Tiles lie on a grid from the origin. */
  readonly tileSize: number | undefined;
}

export interface Borders {
  /** The node that holds the player. */
  readonly node: number;
  readonly regions: readonly { readonly rect: Rect; readonly node: number }[];
}

export type Channel = "nearby" | "world" | { readonly whisper: EntityId } | { readonly named: string };

export type Departure = "out_of_range" | "teleported" | "despawned" | "hidden" | "resumed";

/** What `on` can listen for. The client already shows each one's effect. */
export interface Events<G extends Game = AnyGame> {
  entered: Entity<G>;
  left: { entity: Entity<G>; why: Departure };
  /** Fields of a body in view, or of the player's own. */
  changed: { id: EntityId; fields: string[] };
  recordChanged: { fields: string[] };
  /** It has a position unless it is for this player alone. */
  game: { source: EntityId; position: Point | undefined; event: G["event"] };
  /** Show it as text, and never as markup. It is from 0 if an operator has said it. */
  chat: { from: EntityId; channel: Channel; text: string };
  membership: { channel: string; isMember: boolean };
  /** `number` is that of a command's input, or of a rectangle. */
  refused: { subject: "command" | "chat" | "rectangle"; number: number; why: string };
  /** So many events, lines and refusals did not fit this client's budget. */
  missed: number;
  /** The server has moved the prediction by so much. Ease what is drawn towards it, unless it is a teleport. */
  corrected: { by: Point; isTeleport: boolean };
  /** The map has come for this square of the open world, so `isFloor` knows it. */
  terrain: Rect;
  /** The client's `pace` has changed to this: the player's node has slowed its time, or sped it up again. */
  pace: number;
  /** The connection is lost or its gateway is draining, and the client is on its way to another. */
  interrupted: undefined;
  /** The player is back in the same body. Every other body has left the view, and enters it anew. */
  resumed: undefined;
  /** The login is over: with an error, unless `close` was called. */
  closed: Error | undefined;
}
