"""Walk a guest from one node to another, look out for a bot, and count the guest's gold.

    pip install -r requirements.txt
    python walk.py LOGIN_URL [--name NAME] [--timeout SECONDS]

LOGIN_URL is the `login` key in the cluster's cluster.json. The cluster needs two nodes or more, and some
bots, as from `sim wander`. The gold is counted only in a game that has the request Count. The exit status is
0 once all that has happened, and 1 on a failure or a timeout.
"""

import argparse
import asyncio
import math
import sys
import time
from pprint import pformat

import network
import protocol
from network import Connection, Failure, Invitation, Login
from protocol import Committed, Refusal, Step
from schema import Schema
from session import Body, Borders, Session
from wire import GRAINS_PER_UNIT, Point

REQUEST = "Count"


def is_bot(body: Body, schema: Schema) -> bool:
    kind = schema.kinds.get(body.kind)
    return kind is not None and kind.name == "player" and body.fields.get("name") == ""


def across_the_border(here: Point, borders: Borders) -> Point | None:
    """Where to head for, to reach the nearest region of another node."""
    foreign = [rect for rect, node in borders.regions if node != borders.holder]
    if not foreign:
        return None
    region = min(foreign, key=lambda rect: math.dist(here, rect.nearest_to(here)))
    edge = region.nearest_to(here)
    # A node hands a body over only some way past the border, so go on from there towards the middle.
    return edge if math.dist(here, edge) > GRAINS_PER_UNIT else region.centre()


def step_towards(session: Session, here: Point, target: Point) -> Step:
    """Straight on, or turned aside until no wall is just ahead. That gets around a tree, and not a maze."""

    def is_open(angle: float) -> bool:
        x, y = (round(GRAINS_PER_UNIT * part) for part in (math.cos(angle), math.sin(angle)))
        return session.is_floor(Point(here.x + x, here.y + y)) is not False

    straight = math.atan2(target.y - here.y, target.x - here.x)
    angle = next(filter(is_open, (straight + eighths * math.pi / 4 for eighths in range(8))), straight)
    return Step(round(127 * math.cos(angle)), round(127 * math.sin(angle)))


class Walk:
    def __init__(self) -> None:
        self.first_node: int | None = None
        self.request_id: int | None = None  # while the request is open
        self.entered = self.crossed = self.saw_bot = self.asked = False

    def missing(self) -> list[str]:
        """What has yet to happen."""
        if not self.entered:
            return ["entering the world"]
        goals = {
            "being shown the borders": self.first_node is not None,
            "changing nodes": self.crossed,
            "seeing a bot": self.saw_bot,
            f"getting an answer to {REQUEST}": self.request_id is None,
        }
        return [goal for goal, reached in goals.items() if not reached]

    def look_around(self, here: Point, session: Session) -> None:
        borders = session.borders
        if borders and self.first_node is None:
            self.first_node = borders.holder
            print(f"Node {borders.holder} holds me at {here}")
        if borders and not self.crossed and borders.holder != self.first_node:
            self.crossed = True
            print(f"Node {borders.holder} has taken me over from node {self.first_node} at {here}")
        bots = (body for body in session.bodies.values() if is_bot(body, session.schema))
        if not self.saw_bot and (bot := next(bots, None)):
            self.saw_bot = True
            print(f"I see bot {bot.id} at {bot.position}")

    def ask(self, connection: Connection) -> None:
        if not self.asked and connection.session.schema.has_request(REQUEST):
            self.asked = True
            self.request_id, message = connection.session.request(REQUEST)
            connection.send_stream(message)

    def read_answer(self, session: Session) -> None:
        if self.request_id is None:
            return
        match session.answers[self.request_id]:
            case Committed(reply):
                # Unlike repr, this cannot overflow the stack on a deeply nested value.
                line = pformat(reply, depth=8, width=sys.maxsize, sort_dicts=False)
                print(f"The reply to {REQUEST} is {line}")
            case Refusal(code, text):
                print(f"{REQUEST} has failed: {text} ({code})")
            case None:
                return
        self.request_id = None

    async def run(self, connection: Connection, name: str) -> None:
        """Until nothing is missing, or it is time to move to another gateway."""
        session = connection.session
        assert session.welcome
        if not session.welcome.has_body:
            raise Failure("the game has given the player no body to walk with")
        if self.entered:
            print("I have moved to another gateway")
        else:
            print(f"I am {name}, player {session.welcome.player}")
        self.entered = True
        if not session.is_draining:
            connection.send_stream(protocol.show_borders())
            self.ask(connection)
        next_tick = time.monotonic()
        step_percent = 0  # A slowed node takes a step in only a share of the ticks.
        while not session.is_ready_to_move():
            assert session.own
            here = session.own.position
            self.look_around(here, session)
            if not self.missing():
                return

            if self.crossed:  # Only the bot is left to find, and the middle has the best view.
                target: Point | None = session.schema.space(session.own.space).bounds.centre()
            else:
                target = across_the_border(here, session.borders) if session.borders else None
            steps_due, step_percent = divmod(step_percent + session.pace, 100)
            if steps_due and target and math.dist(here, target) > GRAINS_PER_UNIT:
                session.step(step_towards(session, here, target))
            connection.send_datagram(session.datagram())

            # Keep to the tick rate, but do not make up for a stall with a burst.
            next_tick = max(next_tick + 1 / session.welcome.tick_rate, time.monotonic())
            await connection.sleep(next_tick - time.monotonic())
            self.read_answer(session)


async def play(invitation: Invitation, name: str, deadline: float) -> None:
    walk, login = Walk(), Login(invitation)
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            while walk.missing():
                async with login.enter() as connection:
                    await walk.run(connection, name)
    except TimeoutError:
        if missing := walk.missing():
            raise Failure(f"timed out before {' and '.join(missing)}") from None
    print("Logged out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("login_url", metavar="LOGIN_URL")
    parser.add_argument("--name", default="Walker", help="the guest's name (default: %(default)s)")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="(default: %(default)s)")
    args = parser.parse_args()
    if not 0 < args.timeout <= 86400:
        parser.error("--timeout must be above 0, and at most a day")

    deadline = time.monotonic() + args.timeout
    try:
        invitation = network.sign_in(args.login_url, args.name, deadline)
        asyncio.run(play(invitation, args.name, deadline))
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit("error: interrupted")


if __name__ == "__main__":
    main()
