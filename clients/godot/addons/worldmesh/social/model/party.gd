class_name WorldmeshParty
extends WmModel
## The player's party.

var id := 0
var leader := 0
## In the order in which they joined.
var members: Array[WorldmeshPerson] = []
