class_name WorldmeshQueue
extends WmModel
## One mode's queue.

var mode := ""
## How many players wait.
var waiting := 0
## How long the latest have waited for their matches, or -1 until any has had one.
var wait_ms := -1
## The same by the role that they were given.
var role_wait_ms := {}
