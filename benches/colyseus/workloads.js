// What the room and its clients agree on. The bots of `worldmesh sim wander` and `sim crowd` walk the same way.

export const WORLD_SIDE = 450;
export const SPEED = 8;
export const TICK_HZ = 20;
export const INPUT_HZ = 10;

/** The type of the one message that a client sends: its heading, in radians. */
export const STEER = 0;

const CENTRE = { x: WORLD_SIDE / 2, y: WORLD_SIDE / 2 };
const WANDER_RANGE = 60;
const CROWD_RADIUS = 35;

export const WORKLOADS = {
  spread: {
    players: 400,
    viewRadius: 75,
    home: () => ({ x: Math.random() * WORLD_SIDE, y: Math.random() * WORLD_SIDE }),
    goal: (home) => near(home, WANDER_RANGE, (goal) => inWorld(goal.x) === goal.x && inWorld(goal.y) === goal.y),
  },
  crowd: {
    players: 1000,
    viewRadius: null,
    home: () => near(CENTRE, CROWD_RADIUS),
    goal: (home) => near(home, CROWD_RADIUS / 4, (goal) => distance(goal, CENTRE) <= CROWD_RADIUS),
  },
};

export function inWorld(coordinate) {
  return Math.min(Math.max(coordinate, 0), WORLD_SIDE);
}

export function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

function near(centre, radius, isAllowed = () => true) {
  for (;;) {
    const angle = Math.random() * 2 * Math.PI;
    const length = Math.sqrt(Math.random()) * radius;
    const point = { x: centre.x + Math.cos(angle) * length, y: centre.y + Math.sin(angle) * length };
    if (isAllowed(point)) return point;
  }
}
