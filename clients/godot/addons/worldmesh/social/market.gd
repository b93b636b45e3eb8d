class_name WorldmeshMarket
extends WmService
## The market. Whatever leaves a listing comes by mail.

## [param before] is null for a new listing, and [param after] for one that is gone.
signal listing_changed(before: WorldmeshListing, after: WorldmeshListing)

const TABLE := "social_listing"


func attach(client: WorldmeshClient) -> void:
	super(client)
	forward_rows(client, TABLE, WorldmeshListing, listing_changed)


## The player's own. The one that ends soonest is first.
func get_listings() -> Array[WorldmeshListing]:
	var all: Array[WorldmeshListing] = own_rows(_client, TABLE, WorldmeshListing)
	all.sort_custom(func(a: WorldmeshListing, b: WorldmeshListing) -> bool: return a.lot.expires_ms < b.lot.expires_ms)
	return all


## Lists an item with a price, a starting bid or both, and pays the deposit. [param item] points at one of the player's,
## in the game's own way. Without [param lifetime_seconds], it is listed for as long as the game allows.
func sell(item: Variant, price: int, starting_bid := 0, lifetime_seconds := 0) -> WorldmeshAnswer:
	var sale := {item = item, price = or_null(price), starting_bid = or_null(starting_bid)}
	sale.lifetime_s = or_null(lifetime_seconds)
	return await _ask({Sell = sale})


func buy(lot: int) -> WorldmeshAnswer:
	return await _ask({Buy = lot})


## Pays at once. If the bid loses, it comes back by mail.
func bid(lot: int, amount: int) -> WorldmeshAnswer:
	return await _ask({Bid = {listing = lot, amount = amount}})


## For the seller, who loses the deposit.
func cancel(lot: int) -> WorldmeshAnswer:
	return await _ask({Cancel = lot})


## The reply is a page of [WorldmeshLot], the cheapest first. [param name] is the start of a name or of one of its first
## four words. An argument that is empty or 0 does not narrow the search.
func search(name := "", category := "", min_price := 0, max_price := 0, after: Variant = null) -> WorldmeshAnswer:
	var filter := {name = or_null(name), category = or_null(category), after = after}
	filter.merge({min_price = or_null(min_price), max_price = or_null(max_price)})
	return WmModel.read_list(await _ask({Search = filter}), WorldmeshLot, "lots")


## The reply is a page of [WorldmeshLot]: those on which the player has the highest bid.
func bids(after: Variant = null) -> WorldmeshAnswer:
	return WmModel.read_list(await _ask({Bids = {after = after}}), WorldmeshLot, "lots")
