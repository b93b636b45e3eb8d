class_name WorldmeshAnswer
extends RefCounted
## How a call to the server has ended. Test [member ok], and then read [member reply], or else show [member why].

## The client emits it once the answer has come. Each call waits for that itself.
@warning_ignore("unused_signal")
signal finished

enum Outcome {
	## It has been carried out.
	COMMITTED,
	## It has been refused, by the server or already by the client. Nothing has changed.
	REFUSED,
	## It cannot be taken now. Nothing has changed.
	UNAVAILABLE,
	## It may or may not have been carried out. [method WorldmeshClient.repeat] has it happen at most once.
	UNKNOWN,
}

var outcome := Outcome.UNKNOWN
## Each call says what its reply is. It is null if there is none.
var reply: Variant
## Unless it is [member ok]: the cause, for a program to act on or translate.
var code := ""
## The same for people. Show it as text, and never as BBCode.
var why := ""
## If the reply is a page of a long list: what to give as [code]after[/code] for the next page. Null after the last.
var next: Variant
## Whether it answers a report. The next two are then the player who was reported, and the reason.
var is_report := false
## The record that was asked.
var record := 0
## What it was asked.
var request: Variant
## The request's 16 bytes of id, if it has been sent. Save them with the two above to repeat it in a later login.
var request_id := PackedByteArray()

var ok: bool:
	get:
		return outcome == Outcome.COMMITTED


static func success(value: Variant) -> WorldmeshAnswer:
	var answer := WorldmeshAnswer.new()
	answer.outcome = Outcome.COMMITTED
	answer.reply = value
	return answer


static func failure(failure_code: String, text: String, how := Outcome.REFUSED) -> WorldmeshAnswer:
	var answer := WorldmeshAnswer.new()
	answer.outcome = how
	answer.code = failure_code
	answer.why = text
	return answer
