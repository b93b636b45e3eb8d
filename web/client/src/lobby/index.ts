export { type HostedEvents, HostedMatch, type HostedOptions, type Path } from "./hosted.js";
export { Lobby, type LobbyEvents, type NewRoom, type RemovalReason, type RoomFilter, type TicketOptions } from "./lobby.js";
export type { Match, MatchKind, MatchResult, Mode, Participant, Queue, Rating, Room, RoomInvitation, RoomListing } from "./model.js";
export type { RoomMember, TeamPlayer, Ticket, Verdict } from "./model.js";
