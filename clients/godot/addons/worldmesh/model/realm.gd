class_name WorldmeshRealm
extends WmModel
## One cluster of a game that has several.

var name := ""
## Whether it takes players just now.
var is_up := false
var players := 0
## The accounts that wait to enter.
var queued := 0
## The account's own. They are not known while the realm does not answer.
var characters: Array[WorldmeshPerson] = []
