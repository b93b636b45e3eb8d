// A stream and datagrams, over WebTransport or a WebSocket.

import { joined } from "./bytes.js";
import type { Invitation } from "./login.js";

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

/** How the gateways of a cluster are secured. */
export type Security = Pick<Invitation, "pins" | "websocket_scheme">;

/** Browsers are moving from `writable` to `createWritable`, and from a high water mark to a count of datagrams. */
interface Datagrams extends WebTransportDatagramDuplexStream {
  createWritable?(): WritableStream;
  incomingMaxBufferedDatagrams?: number;
}

/** Returns what closes the connection, also before it is open. */
type Dial = (gateway: string, security: Security, listener: Listener) => (code: number) => void;

const [STREAM, DATAGRAM] = [0, 1];
const CLOSE_BASE = 4000;
/** With more waiting to leave, datagrams are dropped, as a congested network would. */
const MAX_BUFFERED_BYTES = 8 << 10;
const MAX_WAITING_DATAGRAMS = 64;
const LOOPBACK = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/;
const NEEDS_TLS =
  "The server's operator must set `[tls]`, or put a TLS proxy before the gateway and set `gateway.behind_tls_proxy` and `network.gateway_address`";

const ignore = (): void => undefined;

async function drain(readable: ReadableStream<Uint8Array>, take: (bytes: Uint8Array) => void): Promise<void> {
  const reader = readable.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
}

/**
 * On a busy page, a browser may finish only one write a frame, and a queue of datagrams would be a lag that grows.
 * Each of the client's datagrams repeats the inputs of those before, so only the newest waits for its turn.
 */
function newestOnly(writer: WritableStreamDefaultWriter): (bytes: Uint8Array) => void {
  let isWriting = false;
  let waiting: Uint8Array | undefined;
  const flush = async (): Promise<void> => {
    isWriting = true;
    while (waiting) {
      const bytes = waiting;
      waiting = undefined;
      await writer.write(bytes).catch(ignore);
    }
    isWriting = false;
  };
  return (bytes) => {
    waiting = bytes;
    if (!isWriting) void flush();
  };
}

const dialWebTransport: Dial = (gateway, { pins }, listener) => {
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
    const datagrams: Datagrams = session.datagrams;
    if (datagrams.incomingMaxBufferedDatagrams === undefined) datagrams.incomingHighWaterMark = MAX_WAITING_DATAGRAMS;
    else datagrams.incomingMaxBufferedDatagrams = MAX_WAITING_DATAGRAMS;
    const stream = await session.createBidirectionalStream();
    const [writer, sender] = [stream.writable.getWriter(), (datagrams.createWritable?.() ?? datagrams.writable).getWriter()];
    listener.open({
      write: (bytes) => void writer.write(bytes).catch(ignore),
      sendDatagram: newestOnly(sender),
    });
    await Promise.all([drain(stream.readable, listener.stream), drain(datagrams.readable, listener.datagram)]);
  };
  // Whatever fails here ends the session too, which says why.
  open().catch(ignore);
  return close;
};

const dialWebSocket: Dial = (gateway, { pins, websocket_scheme }, listener) => {
  const scheme = websocket_scheme ?? (pins.length === 0 ? "wss" : "ws");
  const url = `${scheme}://${gateway}/`;
  const isMixedContent = scheme === "ws" && globalThis.location?.protocol === "https:";
  if (isMixedContent && !LOOPBACK.test(new URL(url).hostname)) throw new Error(`an HTTPS page may not dial ${url}. ${NEEDS_TLS}`);
  // Browsers differ on mixed content at loopback, and one that blocks it need not say so.
  let whyUnopened = isMixedContent ? `${url} is down, or this browser does not let an HTTPS page dial it. ${NEEDS_TLS}` : "";
  let socket: WebSocket;
  try {
    socket = new WebSocket(url);
  } catch (error) {
    throw isMixedContent ? new Error(whyUnopened, { cause: error }) : error;
  }
  const send = (tag: number, bytes: Uint8Array): void => socket.send(joined(Uint8Array.of(tag), bytes));
  const close = (code: number): void => socket.close(CLOSE_BASE + code);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    whyUnopened = "";
    listener.open({
      write: (bytes) => send(STREAM, bytes),
      sendDatagram: (bytes) => void (socket.bufferedAmount < MAX_BUFFERED_BYTES && send(DATAGRAM, bytes)),
    });
  };
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
    if (typeof data === "string") return;
    const bytes = new Uint8Array(data);
    if (bytes[0] === STREAM) listener.stream(bytes.subarray(1));
    else if (bytes[0] === DATAGRAM) listener.datagram(bytes.subarray(1));
  };
  socket.onclose = ({ code, reason }) => listener.closed(code > CLOSE_BASE ? code - CLOSE_BASE : undefined, reason || whyUnopened);
  return close;
};

export const DIALLERS: Record<Transport, Dial> = { webtransport: dialWebTransport, websocket: dialWebSocket };
