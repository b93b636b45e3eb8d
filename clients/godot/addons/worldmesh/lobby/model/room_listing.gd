class_name WorldmeshRoomListing
extends WmModel
## A room, as the list shows it.

var room := 0
var name := ""
var mode := ""
var region := ""
var tags: Array[String] = []
## The name of its owner, or in a queue's room of its first member.
var owner := ""
var players := 0
var capacity := 0
var has_password := false
## The match that it plays now, or 0.
var playing := 0
