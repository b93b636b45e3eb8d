"""Found a club in the example game, watch it, give it gold and leave it.

    python clubs.py LOGIN_URL

The exit status is 0 once all that has happened, and 1 on a failure or a timeout.
"""

import argparse
import asyncio
import secrets
import sys
import time
from collections.abc import Callable

import network
from network import Connection, Failure, Invitation, Login
from protocol import Refusal

TIMEOUT_SECONDS = 60
GIFT = 30


async def wait_until(connection: Connection, condition: Callable[[], object]) -> None:
    while not condition():
        connection.send_datagram(connection.session.datagram())  # Without receipts, the stream pauses.
        await connection.sleep(0.05)


async def ask(connection: Connection, record: int, value: object) -> None:
    answers = connection.session.answers
    request_id, message = connection.session.request(value, to=record)
    connection.send_stream(message)
    await wait_until(connection, lambda: answers[request_id])
    if isinstance(answer := answers[request_id], Refusal):
        raise Failure(f"{value} has failed: {answer.text} ({answer.code})")


async def play(invitation: Invitation, name: str) -> None:
    async with asyncio.timeout(TIMEOUT_SECONDS), Login(invitation).enter() as connection:
        watched = connection.session.watched
        registry = connection.session.schema.record_kinds.get("registry")
        if registry is None or "clubs" not in registry.public:
            raise Failure("the game has no registry of clubs")

        await ask(connection, registry.public["clubs"], {"Found": name})
        await wait_until(connection, lambda: any(record.is_ready for record in watched.values()))
        club_id, club = next(iter(watched.items()))
        print(f"I watch {club.kind} {club_id}: {club.fields}")

        await ask(connection, club_id, {"Give": GIFT})
        await wait_until(connection, lambda: club.fields.get("gold"))
        await wait_until(connection, lambda: any(row.get("given") == GIFT for row in club.rows("member")))
        print(f"It has {club.fields['gold']} gold, and the members {club.rows('member')}")

        await ask(connection, club_id, "Leave")
        await wait_until(connection, lambda: club_id not in watched)
        print("I have left, and the watch has ended")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("login_url", metavar="LOGIN_URL")
    login_url = parser.parse_args().login_url

    name = f"Founder {secrets.token_hex(4)}"  # No two clubs may have the same name.
    try:
        asyncio.run(play(network.sign_in(login_url, name, time.monotonic() + TIMEOUT_SECONDS), name))
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except TimeoutError:
        sys.exit("error: timed out")
    except KeyboardInterrupt:
        sys.exit("error: interrupted")


if __name__ == "__main__":
    main()
