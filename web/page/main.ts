// The playable page: the gate, and then the world.

import { Client, Login, type Transport } from "worldmesh";

import { byId } from "./dom.js";
import { Gate } from "./gate.js";
import { play } from "./play.js";

const query = new URLSearchParams(location.search);
const transport = query.get("transport");

// The page comes from the cluster, so it is never too old for it. If this fails, the gate says why.
const url = new URL(".", location.href).href;
const clientVersion = await new Login(url).ways().then((ways) => ways.minClientVersion, () => "");

const gate = new Gate(new Login(url, { clientVersion }), async (invitation) => {
  if (transport !== null && transport !== "webtransport" && transport !== "websocket") {
    throw new Error("`transport` must be webtransport or websocket");
  }
  const client = await Client.connect(invitation, transport ? { transports: [transport as Transport] } : {});
  // For trying the client library in the console.
  Object.assign(window, { client });
  client.on("closed", (error) => {
    Object.assign(window, { client: undefined });
    gate.open(error);
  });
  play(client);
});

byId<HTMLInputElement>("without-body").checked = query.get("body") === "none";
const guest = query.get("guest");
if (guest === null) gate.open();
else gate.enterAsGuest(guest, query.get("realm") ?? undefined);
