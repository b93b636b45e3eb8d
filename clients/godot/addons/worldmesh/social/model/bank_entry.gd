class_name WorldmeshBankEntry
extends WmModel
## A deposit or a withdrawal in a guild's bank.

var by := WorldmeshPerson.new()
var is_deposit := false
var goods := WorldmeshGoods.new()
var time_ms := 0
