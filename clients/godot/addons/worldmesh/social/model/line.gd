class_name WorldmeshLine
extends WmModel
## A line in the chat of a party or a guild.

## It rises with each line.
var number := 0
var from := WorldmeshPerson.new()
var text := ""
var time_ms := 0
