// The playable page: the gate, and then the world.

import { Client, Login, type Transport } from "worldmesh";

import { byId } from "./dom.js";
import { Gate } from "./gate.js";
import { play } from "./play.js";
import { retry } from "./retry.js";
import { sentence } from "./social/words.js";

const query = new URLSearchParams(location.search);
const transport = query.get("transport");

const url = new URL(".", location.href).href;
const showProblem = ({ message }: Error): void => void (byId("problem").textContent = `${sentence(message)} Trying again…`);
const ways = await retry(() => new Login(url).ways(), showProblem).catch((error: Error) => {
  byId("problem").textContent = sentence(error.message);
  throw error;
});
byId("guest-form").hidden = !ways.guests;
byId("register").hidden = !ways.registration;

// The page comes from the cluster, so it is never too old for it.
const gate = new Gate(new Login(url, { clientVersion: ways.minClientVersion }), {
  async connect(invitation) {
    if (transport !== null && transport !== "webtransport" && transport !== "websocket") {
      throw new Error("`transport` must be webtransport or websocket");
    }
    return Client.connect(invitation, transport ? { transports: [transport as Transport] } : {});
  },
  play(client, isClusterUp) {
    // For trying the client library in the console.
    Object.assign(window, { client });
    client.on("closed", () => Object.assign(window, { client: undefined }));
    play(client, isClusterUp);
  },
});

byId<HTMLInputElement>("without-body").checked = query.get("body") === "none";
const guest = query.get("guest");
if (guest === null) gate.open();
else gate.enterAsGuest(guest, query.get("realm") ?? undefined);
