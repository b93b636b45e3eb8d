extends "client_suite.gd"
## Reporting a player.

const BOB := 9
## The message's length and tag come before its id.
const ID_START := 3


func test_a_report_in_doubt_is_repeated_as_it_was() -> void:
	enter()
	var answers: Array[WorldmeshAnswer] = []
	var report := func() -> void:
		answers.append(await client.report(BOB, "é"))
		answers.append(await client.repeat(answers[0]))
	report.call()
	var sent := gateway.messages[-1]
	var id := sent.slice(ID_START, ID_START + WmWelcome.REQUEST_ID_BYTES)
	equal(sent.hex_encode(), "1c000e" + id.hex_encode() + "0900000000000000" + "02c3a9")
	for outcome: int in [WorldmeshAnswer.Outcome.UNKNOWN, WorldmeshAnswer.Outcome.COMMITTED]:
		gateway.change(WmReceiver.Note.ANSWER, WmWriter.new().raw(id).u8(outcome).uint(0))
		run_frame()
	equal(gateway.messages.slice(1), [sent, sent])
	equal([answers[0].code, answers[1].ok], ["unknown", true])


func test_a_reason_outside_its_limits_is_not_sent() -> void:
	enter()
	for reason: String in ["", "é".repeat(257)]:
		equal((await client.report(BOB, reason)).code, "invalid")
	equal(gateway.messages.size(), 1)
