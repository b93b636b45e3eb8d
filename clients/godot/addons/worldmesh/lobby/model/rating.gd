class_name WorldmeshRating
extends WmModel
## The player's skill in one mode.

var mode := ""
## It starts at 1,500.
var rating := 0.0
## How far off that may be.
var uncertainty := 0.0
var matches := 0
