// The panels around the world.

import type { Client } from "worldmesh";

import { byId, make } from "./dom.js";
import { nodeColour } from "./painter.js";
import type { Meter } from "./skin.js";

const TRANSPORTS = { webtransport: "WebTransport", websocket: "WebSocket" };

export function showActions(actions: { code: string; label: string; run(): void }[]): void {
  const buttons = actions.map(({ code, label, run }) => {
    const button = make("button", "", make("kbd", "", code.replace(/^(Key|Digit)|(?<=Shift)Left$/, "")), label);
    button.onclick = run;
    // A finger that lands while another is steering makes no click.
    button.onpointerdown = ({ pointerType, isPrimary }) => {
      if (pointerType === "touch" && !isPrimary) run();
    };
    return button;
  });
  byId("actions").replaceChildren(...buttons);
}

export function drawMeter({ label, value, max, colour = "" }: Meter): HTMLElement {
  const row = make("div", max ? "meter" : "count", make("span", "", label), make("b", "", String(value)));
  if (max) row.style.setProperty("--fill", `linear-gradient(90deg, ${colour} ${(100 * value) / max}%, #ffffff14 0)`);
  return row;
}

export function showMeters(meters: Meter[]): void {
  byId("meters").replaceChildren(...meters.map(drawMeter));
  byId("meters").hidden = meters.length === 0;
}

/** The chat outlasts a stay that is cut off, for as long as the page is bringing the same player back. */
export function clearChat(): void {
  byId("lines").replaceChildren();
  byId<HTMLInputElement>("say").value = "";
}

/** With `clearChat`, this leaves nothing of a stay in the world for the next person at this browser. */
export function clearHud(): void {
  for (const id of ["meters", "actions", "holder", "position", "crowd", "link", "trouble", "social", "match"]) byId(id).replaceChildren();
  for (const id of ["world", "map"]) byId<HTMLCanvasElement>(id).width = 0;
  delete document.body.dataset.trouble;
  byId("hud").hidden = true;
  byId("borders").onchange = null;
  byId("match").hidden = true;
}

export function showStatus(client: Client, wantsBorders: boolean, isConnected: boolean): void {
  const { predicted, roundTrip, borders } = client;
  const link = `${TRANSPORTS[client.transport]}${roundTrip === undefined ? "" : `, ${Math.round(roundTrip)} ms`}`;
  byId("link").textContent = isConnected ? link : "Reconnecting…";
  const height = client.space.ground === "polygons" ? ` at\u00a0height\u00a0${Math.round(client.predictedZ)}` : "";
  byId("position").textContent = `${predicted.x.toFixed(0)}, ${predicted.y.toFixed(0)} in the ${client.space.name}${height}`;
  byId("crowd").textContent = `${client.entities.size} in view`;
  const holder = byId("holder");
  holder.hidden = !wantsBorders;
  holder.textContent = borders ? `Node ${borders.node} holds you` : "The server has not shown them";
  holder.style.color = borders ? nodeColour(borders, borders.node, 1) : "";
}
