// For a game that brings no `game.js`: bodies are drawn by kind, and there is walking and chat.

import type { Skin } from "./skin.js";

export const skin: Skin = {};
