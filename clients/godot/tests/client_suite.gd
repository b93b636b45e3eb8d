extends "suite.gd"
## The base of tests that have a client node, and play its gateways.

const Gateway := preload("gateway.gd")

var client: WorldmeshClient = add(WorldmeshClient.new(), {dial = _dial})
## The one that the client has dialled last.
var gateway: Gateway


func enter() -> void:
	gateway = null
	client.enter_with({ticket = "abc", gateways = ["a.example:7000"], pins = ["00"]})
	run_frame()
	gateway.admit()
	run_frame()


## Has the client take in what the gateway has sent, without waiting for the next frame.
func run_frame() -> void:
	client.notification(NOTIFICATION_PROCESS)


func _dial(url: String) -> WmLink:
	gateway = Gateway.new()
	gateway.url = url
	return gateway
