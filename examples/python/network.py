"""Getting in: the login server over HTTP, and then a gateway over QUIC."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from aioquic.asyncio.client import connect
from aioquic.asyncio.protocol import QuicConnectionProtocol, QuicStreamHandler
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection
from cryptography import x509

import protocol
from session import Session
from wire import Malformed, require

STREAM = 0  # QUIC's id for the first bidirectional stream that a client opens
SILENCE_SECONDS = 3
MAX_JSON_BYTES = 2**20
LOGOUT, MOVING = 0, 1  # the client's close codes
FULL, STOPPING = 9, 10
CLOSE_CAUSES = {
    1: "a message was malformed",
    2: "a message was too large",
    3: "there were too many messages",
    4: "it shares no version with this client",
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


@dataclass
class QueuePlace:
    position: int
    retry_ms: int


def sign_in(login_url: str, name: str, deadline: float) -> Invitation:
    """Sign in as a guest and wait for an invitation, until `deadline` on the monotonic clock."""
    headers = {"Content-Type": "application/json"}

    def post(route: str, body: dict[str, str]) -> bytes:
        url = f"{login_url.rstrip('/')}/api/v1/{route}"
        try:
            request = Request(url, json.dumps(body).encode(), headers)
            with urlopen(request, timeout=max(deadline - time.monotonic(), 0.001)) as response:
                return bytes(response.read(MAX_JSON_BYTES))
        except HTTPError as error:
            raise Failure(f"the login server refused: {_refusal(error)}") from error
        except (OSError, HTTPException, ValueError) as error:
            raise Failure(f"cannot use the login server at {login_url}: {error}") from error

    try:
        # Without a `secret`, anyone who gives this name gets the same account.
        token, character = read_account(post("sessions", {"guest": name}))
        if character is None:
            raise Failure(f"the guest {name} has no character")
        headers["Authorization"] = f"Bearer {token}"
        position = None
        while isinstance(answer := read_admission(post(f"characters/{character}/enter", {})), QueuePlace):
            if answer.retry_ms >= 1000 * (deadline - time.monotonic()):
                raise Failure(f"timed out at place {answer.position} in the queue")
            if answer.position != position:
                position = answer.position
                print(f"Waiting at place {position} in the queue")
            time.sleep(answer.retry_ms / 1000)
        return answer
    except Malformed as error:
        raise Failure(f"the login server sent a malformed answer: {error}") from error


def read_account(body: bytes) -> tuple[str, int | None]:
    """The session's token, and the oldest character if there is one."""
    match _read_json(body):
        case {"token": str(token), "characters": [{"id": int(character)}, *_]}:
            return token, character
        case {"token": str(token), "characters": []}:
            return token, None
    raise Malformed("it lacks a token or the characters")


def read_admission(body: bytes) -> Invitation | QueuePlace:
    match _read_json(body):
        case {"position": int(position), "retry_ms": int(retry_ms)} if retry_ms >= 0:
            return QueuePlace(position, retry_ms)
        case {"ticket": str(ticket), "gateways": list(gateways), "authority": str(authority)}:
            require(all(isinstance(gateway, str) for gateway in gateways), "a gateway's address is not text")
            require(ticket.isprintable(), "the ticket is not text")
            try:
                x509.load_pem_x509_certificates(authority.encode())
            except (ValueError, x509.InvalidVersion):
                raise Malformed("the authority is not a PEM certificate") from None
            return Invitation(ticket, gateways, authority)
    raise Malformed("it is neither an invitation nor a place in the queue")


def _read_json(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"it is not JSON: {error}") from None


def _refusal(error: HTTPError) -> str:
    with suppress(OSError, HTTPException, ValueError, Malformed):
        match _read_json(error.read(MAX_JSON_BYTES)):
            case {"error": str(text), "code": str(code)}:
                return f"{text} ({code})"
    return str(error)  # A proxy, say, has answered in its place.


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"\[?([\w.:%-]+?)\]?:(\d{1,5})", address, re.ASCII)
    if match is None or not 0 < int(match[2]) < 2**16:
        raise Unavailable("its address is not HOST:PORT")
    return match[1], int(match[2])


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
                case events.StreamDataReceived() if event.stream_id == STREAM:
                    self.session.receive_stream(event.data)
                case events.DatagramFrameReceived():
                    self.session.receive_datagram(event.data)
                case events.ConnectionTerminated():
                    self.failure = _failure_of(event)
        except Malformed as error:
            self.failure = Failure(f"the gateway sent a malformed message: {error}")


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
        try:
            if self.last is None:
                return protocol.hello(self.invitation.ticket)
            assert self.last.welcome
            self.tries += 1
            return protocol.resume(self.last.welcome.resume_pass, self.tries, self.last.last_input)
        except Malformed as error:
            raise Failure(str(error)) from error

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
            entered = False
            try:
                async with connect(
                    *split_address(gateway),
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
            except (Unavailable, OSError, UnicodeError) as error:  # The last is for a bad host name.
                if entered:
                    raise
                causes.append(f"{gateway}: {error}")
        raise Failure(f"no gateway let us in ({'; '.join(causes)})")
