"""Damaged bytes from a server give a clear error, and never another exception or a large allocation."""

import io
import json
import random
import time
import tracemalloc
import unittest
from contextlib import redirect_stdout
from unittest.mock import patch

import network
import walk
from protocol import Committed
from vectors import ACCOUNT, INVITATION, QUEUE_PLACE, check, samples, session_before
from wire import Malformed, Reader, blob, part, uint, unpack


def mutate(data: bytes, rng: random.Random) -> bytes:
    result = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(result) + 1)
        new = rng.choice([b"", b"\x00", b"\x7f", b"\x80", b"\xff", b"\xff" * 7, rng.randbytes(1)])
        removed = len(new) if rng.random() < 0.8 else rng.randint(0, 4)  # Most keep the lengths right.
        result[at : at + removed] = new
    return bytes(result)


def sign_in(*answers: object) -> network.Invitation:
    bodies = [io.BytesIO(json.dumps(answer).encode()) for answer in answers]
    with patch("network.urlopen", side_effect=bodies), redirect_stdout(io.StringIO()):
        return network.sign_in("http://login.example", "Walker", time.monotonic() + 60)


class DamageTest(unittest.TestCase):
    def setUp(self) -> None:
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)

    def tearDown(self) -> None:
        _current, peak = tracemalloc.get_traced_memory()
        self.assertLess(peak, 8 * 2**20)

    def test_truncated_vectors(self) -> None:
        rng = random.Random(1)
        for sample in samples():
            for size in rng.sample(range(len(sample)), min(len(sample), 20)):
                with self.subTest(sample=sample[:size].hex()):
                    check(sample[:size])

    def test_mutated_vectors(self) -> None:
        rng = random.Random(2)
        for sample in samples():
            for _ in range(40):
                damaged = sample[:2] + mutate(sample[2:], rng)
                with self.subTest(sample=damaged.hex()):
                    check(damaged)

    def test_unreadable_values(self) -> None:
        for about, value in {
            "nothing": b"",
            "two values": b"\x01\x02",
            "an unused marker": b"\xc1",
            "text that is not UTF-8": b"\xa1\xff",
            "a map as a key": b"\x81\x80\x00",
            "endless nesting": b"\x91" * 5000 + b"\x00",
            "arrays that each claim all the bytes": b"\xdc\xff\xff" * 400 + bytes(2**16),
        }.items():
            with self.subTest(about), self.assertRaises(Malformed):
                unpack(value)

    def test_a_deeply_nested_reply_is_printed(self) -> None:
        session, walker = session_before(3), walk.Walk()
        walker.request_id, _ = session.request("Drink")
        session.answers[walker.request_id] = Committed(unpack(b"\x81\xa8long key" * 500 + b"\x00"))
        with redirect_stdout(io.StringIO()) as output:
            walker.read_answer(session)
        self.assertIn("{...}", output.getvalue())

    def test_text_must_be_utf_8(self) -> None:
        with self.assertRaisesRegex(Malformed, "UTF-8"):
            Reader(b"\x01\xff").text()

    def test_fragments_are_limited(self) -> None:
        session = session_before(1)
        with self.assertRaisesRegex(Malformed, "1 MiB"):
            for _ in range(17):
                session.receive_stream(part(3, uint(1) + blob(bytes(2**16))))

    def test_signing_in_waits_in_the_queue(self) -> None:
        self.assertEqual(sign_in(ACCOUNT, QUEUE_PLACE, INVITATION).ticket, "abc")

    def test_damaged_answers_from_the_login_server(self) -> None:
        cases: list[list[object]] = [
            [None],
            [ACCOUNT | {"characters": [7]}],
            [ACCOUNT, {}],
            [ACCOUNT, QUEUE_PLACE | {"retry_ms": -1}],
            [ACCOUNT, QUEUE_PLACE | {"retry_ms": 10**400}],
            [ACCOUNT, INVITATION | {"gateways": [7]}],
            [ACCOUNT, INVITATION | {"authority": "nonsense"}],
            [ACCOUNT, INVITATION | {"ticket": "\ud800"}],
            [ACCOUNT, INVITATION | {"ticket": "a" * 2**16}],
        ]
        for answers in cases:
            with self.subTest(str(answers)[:200]), self.assertRaises(network.Failure):
                network.Login(sign_in(*answers)).greeting()

    def test_addresses(self) -> None:
        self.assertEqual(network.split_address("[::1]:7000"), ("::1", 7000))
        self.assertEqual(network.split_address("a.example:1"), ("a.example", 1))
        for address in ("", "a", ":1", "a:", "a:0", "a:65536", "a\0:1"):
            with self.subTest(address), self.assertRaises(network.Unavailable):
                network.split_address(address)
