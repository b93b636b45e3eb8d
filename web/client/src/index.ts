export { Client, ConnectionError, type CloseReason, type ConnectOptions } from "./client.js";
export { Interpolator } from "./interpolation.js";
export * from "./lobby/index.js";
export { Account, Login, LoginError } from "./login.js";
export type { Character, EnterOptions, Invitation, LoginOptions, QueuePlace, Realm } from "./login.js";
export type * from "./model.js";
export { RequestError, SendError, type Session } from "./session.js";
export * from "./social/index.js";
export type { Transport } from "./transport.js";
