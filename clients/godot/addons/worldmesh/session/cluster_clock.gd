class_name WmClusterClock
extends RefCounted
## The cluster's time. It follows the quickest of the recent pings, whose two legs differ least.
##
## All times are in microseconds, and [code]now[/code] is on the client's own clock.

const PING := 3
const SAMPLES := 8
## The first few come quickly, so that the clock is soon right.
const FIRST_PINGS := 3
const FIRST_INTERVAL_USEC := 250_000
const INTERVAL_USEC := 4_000_000

## It is -1 until a Pong has come.
var round_trip := -1
## The cluster's time, minus the client's.
var offset := 0

## Each is a round trip and an offset.
var _samples: Array[Array] = []
var _next_ping := 0


## Adds a Ping to a datagram, if one is due.
func write_ping(to: WmWriter, now: int) -> void:
	if now >= _next_ping:
		_next_ping = now + (FIRST_INTERVAL_USEC if _samples.size() < FIRST_PINGS else INTERVAL_USEC)
		to.part(PING, WmWriter.new().fixed(8, now))


func read_pong(from: WmReader, now: int) -> void:
	var sent := clampi(from.u64(), 0, now)
	_samples.append([now - sent, from.uint() - ((sent + now) >> 1)])
	if _samples.size() > SAMPLES:
		_samples.pop_front()
	var best: Array = _samples.min()
	round_trip = best[0]
	offset = best[1]
