class_name WorldmeshBankItem
extends WmModel
## An item in a guild's bank.

## What a withdrawal names it by.
var id := 0
var item: Variant
