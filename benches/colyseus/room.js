// The process that is measured: one Colyseus room on loopback. It tells its parent its port, answers each
// message with a reading, and ends with its parent.

import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

import { Views } from "./views.js";
import { SPEED, STEER, TICK_HZ, WORKLOADS, WORLD_SIDE, inWorld } from "./workloads.js";

// One tick's patches for all views share this buffer.
Encoder.BUFFER_SIZE = 512 * 1024;

const { viewRadius } = WORKLOADS[process.argv[2]];

// Each workload gets the fields that suit it best. Quantized ones, about as precise as Worldmesh's, save a third
// of the bytes. But they cost more to encode, which tells once each view is encoded by itself.
const coordinate = () => (viewRadius ? t.float32() : t.quantized({ min: 0, max: WORLD_SIDE, bits: 16 }));
const facing = viewRadius ? t.float32() : t.angle({ bits: 8 });
const Player = schema({ x: coordinate(), y: coordinate(), facing }, "Player");
const State = schema({ players: viewRadius ? t.map(Player).view() : t.map(Player) }, "State");

/** The simulation reads these plain objects, which is cheaper than reading the schema's. */
const walkers = [];

class World extends Room {
  state = new State();
  views = viewRadius ? new Views(viewRadius) : null;

  onCreate() {
    this.onMessage(STEER, ({ userData: walker }, heading) => {
      walker.vx = Math.cos(heading) * SPEED;
      walker.vy = Math.sin(heading) * SPEED;
      walker.player.facing = heading;
    });
    this.setTimestep((elapsedMs) => this.tick(elapsedMs / 1000), 1000 / TICK_HZ);
    // Each tick sends its own patch: a second timer would drift, and sometimes find nothing to send.
    this.patchRate = null;
  }

  onJoin(client, { x, y }) {
    const player = new Player({ x, y, facing: 0 });
    this.state.players.set(client.sessionId, player);
    if (this.views) client.view = new StateView();
    client.userData = { x, y, vx: 0, vy: 0, player, view: client.view, seen: new Set() };
    walkers.push(client.userData);
  }

  tick(seconds) {
    for (const walker of walkers) {
      walker.player.x = walker.x = inWorld(walker.x + walker.vx * seconds);
      walker.player.y = walker.y = inWorld(walker.y + walker.vy * seconds);
    }
    this.views?.update(walkers);
    this.broadcastPatch();
  }
}

function reading() {
  const { user, system } = process.cpuUsage();
  const seen = walkers.reduce((sum, walker) => sum + (viewRadius ? walker.seen.size : walkers.length), 0);
  return {
    seconds: performance.now() / 1000,
    cpuSeconds: (user + system) / 1e6,
    players: walkers.length,
    othersInView: seen / walkers.length - 1,
  };
}

process.on("disconnect", () => process.exit());
process.on("message", () => process.send(reading()));

const transport = new WebSocketTransport();
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("world", World);
await server.listen(0, "127.0.0.1");
process.send(transport.server.address().port);
