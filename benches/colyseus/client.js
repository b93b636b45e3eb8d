// A client that joins and steers as Colyseus's SDK would, and counts patches without decoding them.

import { once } from "node:events";

import { Protocol, getMessageBytes } from "@colyseus/core";
import WebSocket from "ws";

import { SPEED, STEER, distance } from "./workloads.js";

export class Client {
  patches = 0;
  bytes = 0;

  constructor(workload) {
    const home = workload.home();
    this.nextGoal = () => workload.goal(home);
    this.position = { ...home };
    this.#setOut();
  }

  /** Resolves once the room has sent its state. A connection that ends, then or later, fails the run. */
  async join(port) {
    const response = await fetch(`http://127.0.0.1:${port}/matchmake/joinOrCreate/world`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(this.position),
    });
    if (!response.ok) throw new Error(`the room gave no seat: ${await response.text()}`);
    const { processId, roomId, sessionId } = await response.json();

    const socket = new WebSocket(`ws://127.0.0.1:${port}/${processId}/${roomId}?sessionId=${sessionId}`);
    socket.on("close", (code) => {
      throw new Error(`the room dropped a client, with code ${code}`);
    });
    socket.on("message", (message) => {
      this.bytes += message.length;
      if (message[0] === Protocol.ROOM_STATE_PATCH) this.patches += 1;
      if (message[0] === Protocol.JOIN_ROOM) socket.send(Uint8Array.of(Protocol.JOIN_ROOM));
      if (message[0] === Protocol.ROOM_STATE) socket.emit("state");
    });
    await once(socket, "state");
    this.socket = socket;
  }

  /** Sends one input. The client reckons its own position, since it reads no state. */
  steer(now) {
    const stride = (SPEED * (now - (this.steeredAt ?? now))) / 1000;
    this.steeredAt = now;
    this.position.x += Math.cos(this.heading) * stride;
    this.position.y += Math.sin(this.heading) * stride;
    this.remaining -= stride;
    if (this.remaining <= 0) this.#setOut();
    this.socket.send(this.input);
  }

  #setOut() {
    const goal = this.nextGoal();
    this.remaining = distance(this.position, goal);
    this.heading = Math.atan2(goal.y - this.position.y, goal.x - this.position.x);
    this.input = getMessageBytes.raw(Protocol.ROOM_DATA, STEER, this.heading);
  }
}
