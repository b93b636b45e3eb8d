class_name WorldmeshLot
extends WmModel
## What every player can know of an item on the market. An amount that it lacks is 0.

var id := 0
var seller := WorldmeshPerson.new()
var item: Variant
var category := ""
var name := ""
## For which it can be bought at once.
var price := 0
## The highest so far.
var bid := 0
## For an auction: the least that the next bid may be.
var next_bid := 0
var expires_ms := 0
