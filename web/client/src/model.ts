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
  /** What a request resolves with. Include undefined if the game replies to only some. */
  reply?: unknown;
  event: unknown;
  /** Each other kind of record's name, with its `fields`, its `request` and its `reply`. Each may be left out. */
  recordKinds?: object;
  /** Each table's name, with the fields of a row that a watcher sees. */
  tables?: object;
}

/** The member `K` of `T`, or `Otherwise` if `T` declares none. */
type Declared<T, K extends string, Otherwise> = K extends keyof T ? T[K] : Otherwise;

export type Reply<G> = Declared<G, "reply", void>;

export type RecordKinds<G extends Game> = Declared<G, "recordKinds", unknown>;

/** What a record of the kind `K` takes. */
export type RequestTo<G extends Game, K extends keyof RecordKinds<G>> = Declared<RecordKinds<G>[K], "request", never>;

type Tables<G extends Game> = Declared<G, "tables", unknown>;

/** For a client that knows no game in particular. */
export interface AnyGame extends Game {
  kinds: Record<string, Record<string, unknown>>;
  record: Record<string, unknown>;
  recordKinds: Record<string, { fields: Record<string, unknown>; request: unknown; reply: unknown }>;
  tables: Record<string, Record<string, unknown>>;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Rect {
  readonly min: Point;
  readonly max: Point;
}

/** A point with its height. */
export interface Spot extends Point {
  readonly z: number;
}

/** A convex piece of a level's floor. */
export interface FloorPolygon {
  readonly number: number;
  readonly corners: readonly Spot[];
  /** For each corner: the number of the polygon beyond the edge to the next, or undefined if that edge is a wall. */
  readonly neighbours: readonly (number | undefined)[];
  /** They cover it, and give the heights between its corners. */
  readonly triangles: readonly (readonly [Spot, Spot, Spot])[];
  /** Whether it lies in a door that is closed. */
  readonly isClosed: boolean;
}

export interface Pose extends Spot {
  readonly yaw: number;
}

/** Where a player is looking. */
export interface Aim {
  readonly yaw: number;
  /** Upwards. It is cut to a quarter turn either way. */
  readonly pitch: number;
}

/** Test `kind` to narrow `fields`. */
export type Kinded<G extends Game> = {
  [K in keyof G["kinds"]]: { readonly kind: K; readonly fields: Readonly<G["kinds"][K]> };
}[keyof G["kinds"]];

/** Another body in view. The same object is updated for as long as it is in view. */
export type Entity<G extends Game = AnyGame> = Kinded<G> & Body;

export interface Body extends Pose {
  readonly id: EntityId;
  /** Upwards. It is 0 unless the body is a player who aims. */
  readonly pitch: number;
  /** One that is not moving will not be updated until it is. */
  readonly isMoving: boolean;
  /** Whether its last update was a jump, which should not be drawn as a walk. */
  readonly hasTeleported: boolean;
  /**
   * Changes with each jump: a teleport, a journey, or a restore after a crash, and when the body enters anew. Unlike
   * `hasTeleported`, it cannot be missed between two frames.
   */
  readonly jumps: number;
  /** The tick of its last update. In a crowd, distant bodies are updated less often. */
  readonly updated: number;
  /** The tick at which it stood there. That is before `updated` if its node was late. */
  readonly tick: number;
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
  /** Changes with each jump: a teleport, a journey, or a restore after a crash. */
  readonly teleports: number;
  /** Changes with each restore. */
  readonly restores: number;
  readonly lastInput: number;
  /** The steps that have reached it, and that it has yet to take. */
  readonly waitingSteps: number;
}

/** Names a record. Its kind selects the types of its requests and replies, and is not sent. */
export interface RecordRef<K = string> {
  readonly kind: K;
  readonly id: EntityId;
}

/** A record that the game lets the client watch. Test `kind` to narrow `fields`. The players' kind is "record". */
export type Watched<G extends Game = AnyGame> =
  | { [K in keyof RecordKinds<G>]: WatchedOf<G, K, Declared<RecordKinds<G>[K], "fields", object>> }[keyof RecordKinds<G>]
  | WatchedOf<G, "record", Partial<G["record"]>>;

/** It shows what was last committed. A new object replaces it whenever the gateway sends the record anew. */
export interface WatchedOf<G extends Game, K, F> extends RecordRef<K> {
  /** Whether all that it had when the watch began has come. Until then, fields and rows may be missing. */
  readonly isReady: boolean;
  readonly fields: Readonly<F>;
  /** Its rows in that table, in the order of their keys. */
  rows<T extends keyof Tables<G> & string>(table: T): readonly Readonly<Tables<G>[T]>[];
}

/** Test `table` to narrow the rows. `before` is undefined for a new row, and `after` for one that is gone. */
export type RowChange<G extends Game = AnyGame> = {
  [T in keyof Tables<G>]: { table: T; before: Readonly<Tables<G>[T]> | undefined; after: Readonly<Tables<G>[T]> | undefined };
}[keyof Tables<G>];

export interface FieldInfo {
  /** It is 0 in a kind of record and in a table, whose fields come by name. */
  readonly number: number;
  readonly name: string;
  /** As the game writes it in Rust. */
  readonly type: string;
  /** The place of its type in `world.types`. */
  readonly typeIndex: number;
  readonly isPrivate: boolean;
}

export interface KindInfo {
  /** Empty for a number that the game does not use. */
  readonly name: string;
  readonly seenWithin: number | undefined;
  readonly fields: readonly FieldInfo[];
}

/** A kind of record besides the players'. */
export interface RecordKindInfo {
  readonly name: string;
  /** Those that a watcher sees. */
  readonly fields: readonly FieldInfo[];
  /** The places of its requests' and replies' types in `world.types`. */
  readonly request: number;
  readonly reply: number;
  /** Its named records that take requests. */
  readonly public: readonly { readonly name: string; readonly id: EntityId }[];
}

/** A table whose rows a watcher sees. */
export interface TableInfo {
  readonly name: string;
  readonly fields: readonly FieldInfo[];
}

export interface SpaceInfo {
  /** Empty for a number that the game does not use. */
  readonly name: string;
  readonly bounds: Rect;
  /** A level has polygons. On a ground that this client does not know, it predicts no steps. */
  readonly ground: "open" | "tiles" | "polygons" | "unknown";
  /** The side of a tile, if the ground is tiles. */
  readonly tileSize: number | undefined;
}

/** What a type's values are. It names other types by their places in `world.types`, and may name itself. */
export type TypeForm =
  | { readonly form: "opaque" | "nil" | "bool" | "text" | "bytes" }
  | { readonly form: "unsigned" | "signed" | "float"; readonly bits: number }
  | { readonly form: "option" | "list"; readonly item: number }
  | { readonly form: "map"; readonly key: number; readonly value: number }
  | { readonly form: "tuple"; readonly items: readonly number[] }
  | { readonly form: "struct"; readonly members: readonly { readonly name: string; readonly typeIndex: number }[] }
  | { readonly form: "enum"; readonly variants: readonly { readonly name: string; readonly typeIndex: number | undefined }[] };

/** One of the game's types. A number, a list or the like has an empty name. */
export type TypeInfo = { readonly name: string } & TypeForm;

/** The places of the game's messages in `world.types`. */
export interface MessageTypes {
  readonly command: number;
  readonly request: number;
  readonly reply: number;
  readonly event: number;
  /** Scripts may take and send other values too. */
  readonly hasScripts: boolean;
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
  /** By their numbers. */
  readonly kinds: readonly KindInfo[];
  readonly record: readonly FieldInfo[];
  readonly recordKinds: readonly RecordKindInfo[];
  readonly tables: readonly TableInfo[];
  /** The open world, and then the game's zones and templates, by their numbers. */
  readonly spaces: readonly SpaceInfo[];
  /** The side of a tile, if the open world has a map. Tiles lie on a grid from the origin. */
  readonly tileSize: number | undefined;
  /** The structure of every field and message. */
  readonly types: readonly TypeInfo[];
  readonly messages: MessageTypes;
}

export interface Borders {
  /** The node that holds the player. */
  readonly node: number;
  readonly regions: readonly { readonly rect: Rect; readonly node: number }[];
}

export type Channel = "nearby" | "world" | { readonly whisper: EntityId } | { readonly named: string };

/** One tick of a relay. All who follow it get the same frames. */
export interface RelayFrame {
  /** The first is 0. */
  readonly number: number;
  /** A bit for each seat that is taken, with the first seat as the lowest. */
  readonly takenSeats: number;
  /** In the order in which all are to apply them. */
  readonly inputs: readonly { readonly seat: number; readonly data: Uint8Array }[];
  readonly mismatch: Mismatch | undefined;
}

/** The members' checksums for an earlier frame differ. */
export interface Mismatch {
  readonly frame: number;
  /** Those that had come. */
  readonly checksums: readonly { readonly seat: number; readonly checksum: number }[];
}

export type Departure = "out_of_range" | "teleported" | "despawned" | "hidden" | "resumed";

/** What `on` can listen for. The client already shows each one's effect. */
export interface Events<G extends Game = AnyGame> {
  entered: Entity<G>;
  left: { entity: Entity<G>; why: Departure };
  /** Fields of a body in view, or of the player's own. */
  changed: { id: EntityId; fields: string[] };
  recordChanged: { fields: string[] };
  /** All of a watched record has come. It comes again whenever the gateway has sent the record anew, as after a resume. */
  watchReady: Watched<G>;
  /** A field of a watched record has changed. */
  watchedField: { record: Watched<G>; field: string };
  /** A row of a watched record has been added, changed or removed. */
  watchedRow: { record: Watched<G> } & RowChange<G>;
  /** The record is no longer watched. That is also so after a resume, until it is ready again. */
  watchEnded: Watched<G>;
  /** The next frame of a relay that the client follows. */
  frame: { record: EntityId; frame: RelayFrame };
  /** The last of so many frames has come, and the relay is no longer followed. Without `frames`, they are deleted or never were. */
  relayEnded: { record: EntityId; frames: number | undefined };
  /** From one of that record's hooks, for this player alone. The schema does not give its type. */
  notification: { record: EntityId; value: unknown };
  /** It has a position unless it is for this player alone. */
  game: { source: EntityId; position: Point | undefined; event: G["event"] };
  /** Show it as text, and never as markup. It is from 0 if an operator has said it. */
  chat: { from: EntityId; channel: Channel; text: string };
  membership: { channel: string; isMember: boolean };
  /** `number` is that of a command's input, or of a rectangle. `code` is for programs, and `why` for people. */
  refused: { subject: "command" | "chat" | "rectangle" | "relay"; number: number; code: string; why: string };
  /** The server has answered that request or report, whose promise tells the rest. A lost connection causes none. */
  answered: { id: bigint; outcome: "committed" | "refused" | "unavailable" | "unknown" };
  /** So many events, lines and refusals did not fit this client's budget. */
  missed: number;
  /** The server has moved the prediction by so much. Ease what is drawn towards it, unless it is a teleport. */
  corrected: { by: Point; isTeleport: boolean };
  /** Tiles or polygons have come for this area of that space, or have changed there, as for a door. The open world is space 0. */
  terrain: Rect & { space: number };
  /** A patch has changed a map. The client has forgotten every space's tiles and polygons, and they come afresh as `terrain`. */
  mapsChanged: undefined;
  /** The game has changed during play, and `world` has its new kinds, fields, spaces and types. */
  schemaChanged: undefined;
  /** The client's `pace` has changed to this: the player's node has slowed its time, or sped it up again. */
  pace: number;
  /** The connection is lost or its gateway is draining, and the client is on its way to another. Pending steps are kept. */
  interrupted: undefined;
  /** The player is back in the same body. Every other body has left the view, and enters it anew. */
  resumed: undefined;
  /** The login is over: with an error, unless `close` was called. */
  closed: Error | undefined;
}
