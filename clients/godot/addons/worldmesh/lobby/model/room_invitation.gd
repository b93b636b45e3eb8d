class_name WorldmeshRoomInvitation
extends WmModel
## An invitation to a room.

## Join it to accept.
var room := 0
var name := ""
var mode := ""
var from := WorldmeshPerson.new()
var expires_ms := 0
