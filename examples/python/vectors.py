"""The protocol's test vectors, and a check of damaged ones that the tests and the fuzz target share."""

import json
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import club_notes
import network
import walk
from protocol import Step
from session import Session
from wire import Malformed

VECTORS = json.loads((Path(__file__).parents[2] / "docs/protocol-vectors.json").read_bytes())
STEPS: list[dict[str, Any]] = VECTORS["session"]
STREAM, DATAGRAM, LOGIN = range(3)
AUTHORITY = """\
-----BEGIN CERTIFICATE-----
MIHYMIGLAhR3cOHBvoqgxuAS3htPIxeu1K53pjAFBgMrZXAwDzENMAsGA1UEAwwE
dGVzdDAeFw0yNjEyMzAwMzE1MzZaFw0yNjEyMzEwMzE1MzZaMA8xDTALBgNVBAMM
BHRlc3QwKjAFBgMrZXADIQDw7oAuD7dOfjYhbtvN3OZTPG1Rb+P0NIrF3Rdpn6Vg
vDAFBgMrZXADQQCo67B6tXfTkKDFuH9JVz6AVUpj35L58Qd8R+JJLQbaoO9HyQsD
chNwMEuBfa6JxBbrIR+pOkqMFFYNL5e6np4C
-----END CERTIFICATE-----
"""
ACCOUNT = {"token": "t", "characters": [{"id": 7, "name": "Walker"}]}
QUEUE_PLACE = {"position": 1, "wait_seconds": None, "retry_ms": 0}
INVITATION = {"ticket": "abc", "gateways": ["[::1]:7000"], "authority": AUTHORITY}


def play(session: Session, step: dict[str, Any]) -> bytes | None:
    """Take one step of the vectors, and return what it sends on the stream. Unknown calls do nothing."""
    match step:
        case {"stream": data}:
            session.receive_stream(bytes.fromhex(data))
        case {"datagram": data}:
            session.receive_datagram(bytes.fromhex(data))
        case {"call": ["step", x, y, buttons, *_aim]}:
            length = max(1, (x * x + y * y) ** 0.5)
            session.step(Step(round(127 * x / length), round(127 * y / length), buttons))
        case {"call": ["request", value]} if session.welcome:
            return session.request(value)[1]
        case {"call": ["request to", record, value]} if session.welcome:
            return session.request(value, to=int(record))[1]
    return None


def session_before(index: int) -> Session:
    session: Session = pickle.loads(_pickled_before(index))
    return session


@cache
def _pickled_before(index: int) -> bytes:
    session = Session()
    for step in STEPS[:index]:
        play(session, step)
    return pickle.dumps(session)


def samples() -> list[bytes]:
    """Every message from a server, as an input for `check`."""
    placed = [*enumerate(STEPS), *((1, case) for case in VECTORS["malformed"]), (0, VECTORS["bodiless"])]
    messages = [
        bytes([index, source]) + bytes.fromhex(step[key])
        for index, step in placed
        for source, key in ((STREAM, "stream"), (DATAGRAM, "datagram"))
        if key in step
    ]
    messages += [bytes([3, STREAM]) + message for message in club_notes.MESSAGES]
    answers = [bytes([0, LOGIN]) + json.dumps(body).encode() for body in (ACCOUNT, QUEUE_PLACE, INVITATION)]
    return messages + answers


def check(sample: bytes) -> None:
    """No sample may raise. Each is a step's index, a source, and bytes that take that step's place."""
    if len(sample) < 2:
        return
    index, source, data = sample[0] % len(STEPS), sample[1] % 3, sample[2:]
    if source == LOGIN:
        _check_login(data)
        return
    session = session_before(index)
    with suppress(Malformed):
        play(session, {"stream" if source == STREAM else "datagram": data.hex()})
        _use(session)
        for step in STEPS[index + 1 : index + 4]:
            play(session, step)
        _use(session)


def _check_login(body: bytes) -> None:
    with suppress(Malformed):
        network.read_account(body)
    with suppress(Malformed, network.Failure):
        if isinstance(invitation := network.read_admission(body), network.Invitation):
            network.Login(invitation).greeting()
            for gateway in invitation.gateways:
                network.split_address(gateway)


def _use(session: Session) -> None:
    """Do what the program does with whatever the session has accepted."""
    if session.welcome:
        session.schema.has_request(walk.REQUEST)
        for body in session.bodies.values():
            walk.is_bot(body, session.schema)
    for record in session.watched.values():
        for table in record.tables:
            assert all(isinstance(row, dict) for row in record.rows(table))
    if session.own:
        here = session.own.position
        target = walk.across_the_border(here, session.borders) if session.borders else None
        session.step(walk.step_towards(session, here, target or here))
    assert len(session.datagram()) <= 1100
