"""Reporting a player."""

import unittest

from club_notes import changes
from protocol import Committed
from vectors import session_before
from wire import Reader, blob, part


class ReportTest(unittest.TestCase):
    def setUp(self) -> None:
        self.session = session_before(3)

    def test_a_report_shares_the_ids_and_the_answers_of_requests(self) -> None:
        request_id, _message = self.session.request("Count")
        report_id, message = self.session.report(9, "spam 🐉")
        sent = Reader(message)
        head = [sent.unsigned(bits) for bits in (16, 8, 128, 64)]
        self.assertEqual((head, sent.text()), ([len(message) - 2, 14, report_id, 9], "spam 🐉"))
        self.session.receive_stream(changes(part(18, report_id.to_bytes(16, "little") + b"\0" + blob(b""))))
        self.assertEqual(self.session.answers, {request_id: None, report_id: Committed(None)})

    def test_a_reason_outside_its_limits_uses_up_no_id(self) -> None:
        for reason in ("", "é" * 257):
            with self.assertRaisesRegex(ValueError, "512 bytes"):
                self.session.report(9, reason)
        self.assertEqual(self.session.answers, {})
