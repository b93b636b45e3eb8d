class_name WorldmeshRecord
extends RefCounted
## A record that the game lets the client watch, as it was last committed.
##
## A new object replaces it whenever the gateway sends the record anew.

var id := 0
## The players' kind is "record".
var kind := ""
## Whether all that it had when the watch began has come. Until then, fields and rows may be missing.
var is_ready := false
var fields := {}
## Each table's rows, by their keys in hexadecimal.
var tables: Dictionary[String, Dictionary] = {}


## Returns its rows in that table, in the order of their keys.
func rows(table: String) -> Array[Dictionary]:
	var sorted: Array[Dictionary] = []
	if tables.has(table):
		tables[table].sort()
		sorted.assign(tables[table].values())
	return sorted
