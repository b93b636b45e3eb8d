@abstract class_name WmLink
extends RefCounted
## One connection to a gateway, which carries a stream and datagrams.

enum State { OPENING, OPEN, CLOSED }
## The first byte of each packet.
enum Lane { STREAM, DATAGRAM }

## The [member close_code] of a link that has closed because the gateway broke the transport's rules.
const UNREADABLE := -1

var state := State.OPENING
## The gateway's, or 0 if the connection was lost or never made.
var close_code := 0
var close_detail := ""

## Brings the [member state] up to date, and returns the packets that have come.
@abstract func poll() -> Array[PackedByteArray]

@abstract func send(lane: Lane, bytes: PackedByteArray) -> void

@abstract func close(code: int) -> void
