"""Watched records, and requests to records other than the player's."""

import unittest

from club_notes import CLUB, ENDED, READY, REGISTRY, about, begun, changed, changes, row, schema
from schema import RecordKind
from vectors import session_before
from watched import Watched
from wire import Malformed, Reader, unpack


class WatchedTest(unittest.TestCase):
    def setUp(self) -> None:
        self.session = session_before(3)

    def tell(self, *notes: bytes) -> None:
        self.session.receive_stream(changes(*notes))

    def test_a_record_is_kept_from_its_beginning_to_its_end(self) -> None:
        self.tell(begun(), changed("gold", 5), row(b"b", {"given": 5}), row(b"a", {}))
        club = self.session.watched[CLUB]
        self.assertEqual((club.kind, club.is_ready, club.fields), ("club", False, {"gold": 5}))
        self.assertEqual((club.rows("member"), club.rows("other")), ([{}, {"given": 5}], []))
        self.tell(READY, changed("gold", 6), row(b"b", {"given": 6}), row(b"a"), row(b"c"))
        self.assertEqual(club, Watched("club", True, {"gold": 6}, {"member": {b"b": {"given": 6}}}))
        self.tell(ENDED)
        self.assertEqual(self.session.watched, {})

    def test_a_record_that_begins_again_starts_from_nothing(self) -> None:
        self.tell(begun(), changed("gold", 5), row(b"a", {}), READY, begun())
        self.assertEqual(self.session.watched, {CLUB: Watched("club")})

    def test_a_record_that_has_not_begun_and_an_unknown_tag_are_skipped(self) -> None:
        self.tell(changed("gold", 5), row(b"a", {}), READY, ENDED)
        self.assertEqual(self.session.watched, {})
        self.tell(begun(), about(CLUB, 200, b"later"), about(CLUB, 3, b"more"))
        self.assertEqual(self.session.watched, {CLUB: Watched("club", is_ready=True)})

    def test_a_record_beyond_512_is_refused(self) -> None:
        self.tell(*map(begun, range(512)), begun(0))
        with self.assertRaisesRegex(Malformed, "512"):
            self.tell(begun(512))

    def test_a_row_that_is_not_a_map_is_refused(self) -> None:
        with self.assertRaisesRegex(Malformed, "not a map"):
            self.tell(begun(), row(b"a", [1]))

    def test_the_schema_gives_the_kinds_of_record_and_the_tables(self) -> None:
        self.tell(schema())
        self.assertEqual(
            self.session.schema.record_kinds,
            {
                "registry": RecordKind({}, 0, 0, {"clubs": REGISTRY}),
                "club": RecordKind({"gold": 0}, 0, 0, {}),
            },
        )
        self.assertEqual(self.session.schema.tables, {"member": {"given": 0}})

    def test_missing_types_and_too_many_public_records_are_refused(self) -> None:
        for fault in ({"field_type": 1}, {"request": 1}, {"reply": 1}, {"row_type": 1}, {"public": 257}):
            with self.subTest(fault), self.assertRaises(Malformed):
                self.tell(schema(**fault))

    def test_a_request_to_a_record_carries_its_id(self) -> None:
        request_id, message = self.session.request({"Give": 3}, to=CLUB)
        sent = Reader(message)
        head = [sent.unsigned(bits) for bits in (16, 8, 64, 128)]
        self.assertEqual(head, [len(message) - 2, 11, CLUB, request_id])
        self.assertEqual(unpack(sent.blob()), {"Give": 3})

    def test_a_request_to_the_players_own_id_is_a_plain_one(self) -> None:
        assert self.session.welcome
        sent = self.session.request("Count", to=self.session.welcome.player)
        self.assertEqual(sent, session_before(3).request("Count"))
