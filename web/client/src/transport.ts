// A stream and datagrams, over WebTransport or a WebSocket.

import { joined } from "./bytes.js";

export type Transport = "webtransport" | "websocket";

export interface Line {
  write(bytes: Uint8Array): void;
  sendDatagram(bytes: Uint8Array): void;
}

export interface Listener {
  open(line: Line): void;
  stream(bytes: Uint8Array): void;
  datagram(bytes: Uint8Array): void;
  /** Without a code, the connection was lost or never made. */
  closed(code: number | undefined, detail: string): void;
}

/** Returns what closes the connection, also before it is open. */
type Dial = (gateway: string, pins: readonly string[], listener: Listener) => (code: number) => void;

const [STREAM, DATAGRAM] = [0, 1];
const CLOSE_BASE = 4000;
/** With more waiting to leave, datagrams are dropped, as a congested network would. */
const MAX_BUFFERED_BYTES = 8 << 10;
const MAX_WAITING_DATAGRAMS = 64;

const ignore = (): void => undefined;

async function drain(readable: ReadableStream<Uint8Array>, take: (bytes: Uint8Array) => void): Promise<void> {
  const reader = readable.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
}

const dialWebTransport: Dial = (gateway, pins, listener) => {
  const hash = (pin: string): WebTransportHash => ({
    algorithm: "sha-256",
    value: Uint8Array.from(pin.match(/../g) ?? [], (byte) => parseInt(byte, 16)),
  });
  const session = new WebTransport(`https://${gateway}/`, pins.length ? { serverCertificateHashes: pins.map(hash) } : {});
  const close = (closeCode: number): void => session.close({ closeCode, reason: "" });
  session.closed.then(
    ({ closeCode, reason }) => listener.closed(closeCode || undefined, reason ?? ""),
    (error: unknown) => listener.closed(undefined, String(error)),
  );
  const open = async (): Promise<void> => {
    await session.ready;
    // Browsers are moving from `writable` to `createWritable`.
    const datagrams: WebTransportDatagramDuplexStream & { createWritable?(): WritableStream } = session.datagrams;
    datagrams.incomingHighWaterMark = MAX_WAITING_DATAGRAMS;
    const stream = await session.createBidirectionalStream();
    const [writer, sender] = [stream.writable.getWriter(), (datagrams.createWritable?.() ?? datagrams.writable).getWriter()];
    listener.open({
      write: (bytes) => void writer.write(bytes).catch(ignore),
      sendDatagram: (bytes) => void sender.write(bytes).catch(ignore),
    });
    await Promise.all([drain(stream.readable, listener.stream), drain(datagrams.readable, listener.datagram)]);
  };
  // Whatever fails here ends the session too, which says why.
  open().catch(ignore);
  return close;
};

const dialWebSocket: Dial = (gateway, pins, listener) => {
  const isSecure = pins.length === 0 || globalThis.location?.protocol === "https:";
  const socket = new WebSocket(`${isSecure ? "wss" : "ws"}://${gateway}/`);
  const send = (tag: number, bytes: Uint8Array): void => socket.send(joined(Uint8Array.of(tag), bytes));
  const close = (code: number): void => socket.close(CLOSE_BASE + code);
  socket.binaryType = "arraybuffer";
  socket.onopen = () =>
    listener.open({
      write: (bytes) => send(STREAM, bytes),
      sendDatagram: (bytes) => void (socket.bufferedAmount < MAX_BUFFERED_BYTES && send(DATAGRAM, bytes)),
    });
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
    const bytes = new Uint8Array(data);
    (bytes[0] === STREAM ? listener.stream : listener.datagram)(bytes.subarray(1));
  };
  socket.onclose = ({ code, reason }) => listener.closed(code > CLOSE_BASE ? code - CLOSE_BASE : undefined, reason);
  return close;
};

export const DIALLERS: Record<Transport, Dial> = { webtransport: dialWebTransport, websocket: dialWebSocket };
