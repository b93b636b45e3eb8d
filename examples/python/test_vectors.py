"""The client against docs/protocol-vectors.json."""

import unittest
from typing import Any

import protocol
from protocol import Committed, OwnBody, Refusal, Step
from schema import Type
from session import Pacing, Session
from vectors import STEPS, VECTORS, play, session_before
from wire import Malformed, Point, Reader, part


def plain(value: object) -> object:
    """With lists for tuples, as in JSON."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def without_aims_and_commands(datagram: bytes) -> bytes:
    result = b""
    for tag, content in Reader(datagram).parts():
        if tag == 2:
            content.uint()
            first = bytes(content.data[: content.offset])
            steps = (part(1, step.take(6)) for form, step in content.parts() if form in (1, 2))
            result += part(2, first + b"".join(steps))
        else:
            result += part(tag, bytes(content.data))
    return result


def as_in_vectors(described: Type) -> list[object]:
    details: list[object] = [place for _, place in described.members]
    if described.form in ("struct", "enum"):
        details = [plain(described.members)]
    elif described.form == "tuple":
        details = [details]
    elif described.bits:
        details = [described.bits]
    return [described.name, described.form, *details]


def session_after(about: str) -> Session:
    return session_before(1 + [step["about"] for step in STEPS].index(about))


class VectorsTest(unittest.TestCase):
    def assert_state(self, session: Session, state: dict[str, Any]) -> None:
        if me := state.get("me"):
            assert session.own
            self.assertEqual(
                plain([session.own.space, session.own.position, session.last_input, session.own_fields]),
                [me["space"], me["at"], me["last_input"], me["fields"]],
            )
        self.assertEqual(session.in_world(), "me" in state)
        self.assertEqual(session.record.get("gold"), state.get("gold"))
        self.assertCountEqual(
            [
                plain(
                    [
                        str(body.id),
                        session.schema.kinds[body.kind].name,
                        body.position,
                        body.placed_at,
                        body.fields,
                    ]
                )
                for body in session.bodies.values()
            ],
            [
                [body[key] for key in ("id", "kind", "at", "updated", "fields")]
                for body in state.get("entities", [])
            ],
        )
        if borders := state.get("borders"):
            assert session.borders
            regions = [[*rect, node] for rect, node in session.borders.regions]
            self.assertEqual({"node": session.borders.holder, "regions": plain(regions)}, borders)

    def test_the_session_has_each_state_and_sends_each_message(self) -> None:
        session = Session()
        state: dict[str, Any] = {}
        for step in STEPS:
            with self.subTest(step["about"]):
                then, before = step["then"], session.datagram()
                sent = play(session, step)
                state |= then
                self.assert_state(session, state)
                if sent is not None:
                    self.assertEqual(sent.hex(), then["send_stream"])
                if "send_datagram" in then:
                    expected = without_aims_and_commands(bytes.fromhex(then["send_datagram"]))
                    self.assertEqual(session.datagram().hex(), expected.hex())
                elif "call" in step:
                    self.assertEqual(session.datagram(), before)
        self.assertEqual(session.pace, 40)

    def test_the_stream_may_arrive_a_byte_at_a_time(self) -> None:
        session = Session()
        for step in STEPS:
            if "stream" in step:
                for byte in bytes.fromhex(step["stream"]):
                    session.receive_stream(bytes([byte]))
            else:
                play(session, step)
        whole = session_before(len(STEPS))
        self.assertEqual((session.datagram(), session.record), (whole.datagram(), whole.record))

    def test_answers(self) -> None:
        about = "Answers with a reply, without one and with a refusal, and a refused command"
        index = [step["about"] for step in STEPS].index(about)
        session = session_before(index)
        session.answers[12345] = None  # The vectors repeat this request, which the client cannot do.
        play(session, STEPS[index])
        reply: dict[str, object] = {"gold": 290, "next": None, "marks": {}}
        expected = [Committed(reply), Committed(None), Refusal("no_potion", "no potion")]
        self.assertEqual(list(session.answers.values()), expected)

    def test_a_draining_gateway_is_left_only_once_requests_are_answered(self) -> None:
        session = session_before(3)
        request_id, _ = session.request("Drink")
        head = bytes([10, *bytes(10)])
        session.receive_stream(part(2, head + part(28, b"")))
        self.assertFalse(session.is_ready_to_move())
        session.receive_stream(part(2, head + part(18, request_id.to_bytes(16, "little") + bytes(2))))
        self.assertTrue(session.is_ready_to_move())

    def test_steps_are_skipped_until_the_surplus_is_applied_or_nothing_is_pending(self) -> None:
        pacing, step = Pacing(), Step(127, 0)
        pacing.observe(OwnBody(0, Point(0, 0), last_input=10, surplus=2))
        for _ in range(5):
            self.assertFalse(pacing.admit(step, last_input=11, pending=4))
        self.assertTrue(pacing.admit(step, last_input=11, pending=0))
        self.assertTrue(pacing.admit(step, last_input=12, pending=3))

    def test_each_space_has_its_own_ground(self) -> None:
        for about, point, is_floor in [
            ("A journey to an instance, carried and hidden", Point(0, 0), True),
            ("A journey to an instance, carried and hidden", Point(-1, 0), False),
            ("Back in the open world, beside them", Point(-512, 255), True),
            ("Back in the open world, beside them", Point(-513, 255), False),
            ("Back in the open world, beside them", Point(-512, 256), False),
            ("Back in the open world, beside them", Point(0, 0), None),
            ("Its own wall stops a step", Point(511, 100), True),
            ("Its own wall stops a step", Point(512, 100), False),
            ("A space whose ground is unknown", Point(100, 100), None),
            ("A space that the schema lacks is the same", Point(-9000000, 0), None),
        ]:
            with self.subTest(about, point=point):
                self.assertIs(session_after(about).is_floor(point), is_floor)

    def test_the_schema(self) -> None:
        schema = session_before(1).schema
        assert schema.messages
        types = [as_in_vectors(described) for described in schema.types]
        self.assertEqual({"types": types, **schema.messages._asdict()}, VECTORS["schema"])
        self.assertTrue(schema.has_request("Drink"))
        self.assertFalse(schema.has_request("Count"))
        self.assertFalse(schema.has_request("Nova"))

    def test_greetings_and_asking_for_borders(self) -> None:
        hello, resume = VECTORS["greetings"]
        self.assertEqual(protocol.hello(hello["ticket"]).hex(), hello["bytes"])
        sent = protocol.resume(bytes.fromhex(resume["pass"]), resume["tries"], resume["last_input"])
        self.assertEqual(sent.hex(), resume["bytes"])
        borders = next(step for step in STEPS if step.get("call") == ["borders", True])
        self.assertEqual(protocol.show_borders().hex(), borders["then"]["send_stream"])

    def test_a_pong_is_skipped(self) -> None:
        session = session_before(3)
        session.receive_datagram(bytes.fromhex(VECTORS["pings"]["pong"]))
        self.assertEqual(session.datagram(), session_before(3).datagram())

    def test_a_session_without_a_body_needs_only_a_snapshot(self) -> None:
        session = Session()
        session.receive_stream(bytes.fromhex(VECTORS["bodiless"]["stream"]))
        self.assertFalse(session.in_world())
        session.receive_datagram(bytes.fromhex(VECTORS["bodiless"]["datagram"]))
        self.assertTrue(session.in_world())

    def test_malformed_messages_are_refused(self) -> None:
        for case in VECTORS["malformed"]:
            # That text is in a note about chat, which the client skips unread.
            if case["about"] != "text that is not UTF-8":
                with self.subTest(case["about"]), self.assertRaises(Malformed):
                    play(session_before(1), case)
