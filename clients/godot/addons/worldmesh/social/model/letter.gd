class_name WorldmeshLetter
extends WmModel
## A letter in the player's mailbox.

var id := 0
## Why it has come: "Game", "Player", "Returned", "Payment", "Reward", or from the market "Sold", "Bought", "Refund" or
## "Unsold".
var origin := ""
## Who has written it, has not taken it, or has paid its cash on delivery. Otherwise the id is 0.
var other_player := WorldmeshPerson.new()
## For a reward: the player's rank on the leaderboard whose name is the subject.
var rank := 0
var subject := ""
var text := ""
## What it still holds.
var goods := WorldmeshGoods.new()
## What collecting that costs.
var cash_on_delivery := 0
var sent_ms := 0
## When it is returned or thrown away, or 0 for never.
var expires_ms := 0
var is_read := false


func fill(values: Dictionary) -> void:
	super(values)
	var detail: Variant = WorldmeshValues.data_of(values.get("origin"))
	other_player.fill(WorldmeshValues.to_dictionary(detail))
	rank = WorldmeshValues.to_int(detail)
