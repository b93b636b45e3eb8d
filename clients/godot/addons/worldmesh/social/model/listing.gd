class_name WorldmeshListing
extends WmModel
## One of the player's own items on the market.

var lot := WorldmeshLot.new()
## What the player has put down, and gets back if the item sells.
var deposit := 0
