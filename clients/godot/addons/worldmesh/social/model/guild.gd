class_name WorldmeshGuild
extends WmModel
## The player's guild.

var id := 0
var name := ""
var notice := ""
var leader := 0
## From the highest to the lowest, which new members get.
var ranks: Array[WorldmeshRank] = []
## In its bank.
var money := 0
