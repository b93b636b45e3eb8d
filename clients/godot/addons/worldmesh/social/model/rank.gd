class_name WorldmeshRank
extends WmModel
## A rank in a guild. The leader has every right and no limit, whatever the first rank says.

var name := ""
## Any of "Chat", "Deposit", "ReadLog", "Invite", "Kick", "Promote" and "EditNotice".
var rights: Array[String] = []
## What a member may withdraw in a day, from midnight in UTC.
var daily_money := 0
var daily_items := 0


func to_value() -> Variant:
	return {name = name, rights = rights, daily_money = daily_money, daily_items = daily_items}
