class_name WorldmeshContact
extends WmModel
## A friend, a friend request in either direction, or a blocked player.

var player := 0
var name := ""
## "Friend", "Blocked", "Sent" if this player has asked the other, or "Received".
var relation := ""
## For a friend: whether they are playing. It follows within seconds.
var is_online := false
