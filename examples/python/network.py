"""Getting in: the login server over HTTP, and then a gateway over QUIC."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from aioquic.asyncio.client import connect
from aioquic.asyncio.protocol import QuicConnectionProtocol, QuicStreamHandler
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection

import protocol
from session import Session

STREAM = 0  # QUIC's id for the first bidirectional stream that a client opens
SILENCE_SECONDS = 3
LOGOUT, MOVING = 0, 1  # the client's close codes
FULL, STOPPING = 9, 10
CLOSE_CAUSES = {
    1: "a message was malformed",
    2: "a message was too large",
    3: "there were too many messages",
    4: "it speaks another version",
    5: "the ticket is not valid",
    6: "the ticket does not allow that",
    7: "the client was too slow",
    8: "the player has logged in elsewhere",
    9: "it is full",
    10: "it is stopping",
    11: "the cluster cannot hold the player now",
    12: "the player has been removed",
    13: "the game has refused the login",
    14: "the player's save does not fit the game",
    15: "the login has ended",
    16: "it has failed",
    17: "an operator has kicked the player",
    18: "the account is banned",
}


class Failure(Exception):
    """A cause to show to the user."""


class Unavailable(Failure):
    """A failure of one gateway, which another may not share."""


@dataclass
class Invitation:
    ticket: str
    gateways: list[str]
    authority: str


def sign_in(login_url: str, name: str, deadline: float) -> Invitation:
    """Sign in as a guest and wait for an invitation, until `deadline` on the monotonic clock."""
    headers = {"Content-Type": "application/json"}

    def post(route: str, body: dict[str, str]) -> dict[str, Any]:
        url = f"{login_url.rstrip('/')}/api/v1/{route}"
        try:
            request = Request(url, json.dumps(body).encode(), headers)
            with urlopen(request, timeout=max(deadline - time.monotonic(), 0.001)) as response:
                return dict(json.load(response))
        except HTTPError as error:
            raise Failure(f"the login server refused: {_refusal(error)}") from error
        except (OSError, HTTPException, ValueError) as error:
            raise Failure(f"cannot use the login server at {login_url}: {error}") from error

    # Without a `secret`, anyone who gives this name gets the same account.
    account = post("sessions", {"guest": name})
    headers["Authorization"] = f"Bearer {account['token']}"
    if not account["characters"]:
        raise Failure(f"the guest {name} has no character")
    place = None
    while "ticket" not in (answer := post(f"characters/{account['characters'][0]['id']}/enter", {})):
        pause = answer["retry_ms"] / 1000
        if time.monotonic() + pause >= deadline:
            raise Failure(f"timed out at place {answer['position']} in the queue")
        if answer["position"] != place:
            place = answer["position"]
            print(f"Waiting at place {place} in the queue")
        time.sleep(pause)
    return Invitation(answer["ticket"], answer["gateways"], answer["authority"])


def _refusal(error: HTTPError) -> str:
    try:
        return "{error} ({code})".format_map(json.load(error))
    except (OSError, ValueError, KeyError):  # A proxy, say, has answered in its place.
        return str(error)


class Connection(QuicConnectionProtocol):
    """Feeds a Session with what a gateway sends."""

    def __init__(self, quic: QuicConnection, stream_handler: QuicStreamHandler | None = None) -> None:
        super().__init__(quic, stream_handler)
        self.quic = quic
        self.session = Session()
        self.failure: Failure | None = None

    def send_stream(self, data: bytes) -> None:
        self.quic.send_stream_data(STREAM, data)
        self.transmit()

    def send_datagram(self, data: bytes) -> None:
        self.quic.send_datagram_frame(data)
        self.transmit()

    async def sleep(self, seconds: float) -> None:
        """Let messages arrive for a while, and raise Failure if the connection has ended."""
        await asyncio.sleep(seconds)
        if self.failure:
            raise self.failure

    def quic_event_received(self, event: events.QuicEvent) -> None:
        if self.failure:
            return
        try:
            match event:
                case events.StreamDataReceived():
                    self.session.receive_stream(event.data)
                case events.DatagramFrameReceived():
                    self.session.receive_datagram(event.data)
                case events.ConnectionTerminated():
                    self.failure = _failure_of(event)
        except (ValueError, LookupError) as error:
            self.failure = Failure(f"the gateway sent a malformed message: {error!r}")


def _failure_of(end: events.ConnectionTerminated) -> Failure:
    if end.frame_type is not None:  # QUIC itself has ended it, so the code is not Worldmesh's.
        return Unavailable(f"the connection failed: {end.reason_phrase or f'QUIC error {end.error_code}'}")
    why = end.reason_phrase or CLOSE_CAUSES.get(end.error_code, "no reason given")
    cause = f"the gateway closed with code {end.error_code}: {why}"
    return Unavailable(cause) if end.error_code in (FULL, STOPPING) else Failure(cause)


class Login:
    """One stay in the world, which outlasts a gateway that drains."""

    def __init__(self, invitation: Invitation) -> None:
        self.invitation = invitation
        self.last: Session | None = None
        self.tries = 0

    def greeting(self) -> bytes:
        if self.last is None:
            return protocol.hello(self.invitation.ticket)
        assert self.last.welcome
        self.tries += 1
        return protocol.resume(self.last.welcome.resume_pass, self.tries, self.last.last_input)

    @asynccontextmanager
    async def enter(self) -> AsyncIterator[Connection]:
        """Enter at the first gateway that lets us. Leaving logs out, unless the session is ready to move."""
        configuration = QuicConfiguration(
            alpn_protocols=["worldmesh"],
            server_name="worldmesh",
            max_datagram_frame_size=65535,
            idle_timeout=SILENCE_SECONDS,
        )
        configuration.load_verify_locations(cadata=self.invitation.authority.encode())
        welcome, causes = self.last.welcome if self.last else None, []
        for gateway in (welcome or self.invitation).gateways:
            host, _, port = gateway.rpartition(":")
            entered = False
            try:
                async with connect(
                    host.strip("[]"),
                    int(port),
                    configuration=configuration,
                    create_protocol=Connection,
                    wait_connected=False,
                ) as connection:
                    assert isinstance(connection, Connection)
                    connection.session.last_input = self.last.last_input if self.last else 0
                    connection.send_stream(self.greeting())
                    while not connection.session.in_world():
                        connection.quic.send_ping(0)  # Entering may take longer than the idle timeout.
                        connection.transmit()
                        await connection.sleep(0.1)
                    entered, self.last = True, connection.session
                    yield connection
                    connection.close(MOVING if self.last.is_ready_to_move() else LOGOUT)
                    return
            except (Unavailable, OSError) as error:
                if entered:
                    raise
                causes.append(f"{gateway}: {error}")
        raise Failure(f"no gateway let us in ({'; '.join(causes)})")
