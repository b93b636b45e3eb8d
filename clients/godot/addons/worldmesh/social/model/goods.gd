class_name WorldmeshGoods
extends WmModel
## Money and items that no player holds.

var money := 0
## The game's own values, which a generated type's [code]from_value[/code] reads.
var items := []
