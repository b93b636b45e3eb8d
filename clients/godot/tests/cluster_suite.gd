extends "suite.gd"
## The base of tests against the example game. GODOT_TEST_CLUSTER names the directory of its cluster.

var cluster: Dictionary = JSON.parse_string(
	FileAccess.get_file_as_string(OS.get_environment("GODOT_TEST_CLUSTER").path_join("cluster.json"))
)


func new_name(stem := "Tester") -> String:
	return "%s %d" % [stem, randi()]


func enter(guest_name := new_name(), without_body := false) -> WorldmeshClient:
	var login: WorldmeshLogin = add(WorldmeshLogin.new(), {url = cluster.login})
	var client: WorldmeshClient = add(WorldmeshClient.new())
	var characters: Array[WorldmeshPerson] = reply_of(await login.sign_in_as_guest(guest_name))
	reply_of(await client.enter(login, characters[0].id, without_body))
	return client


## Returns once the server has moved the player by a unit.
func walk(client: WorldmeshClient) -> void:
	var start := client.player.grains
	client.direction = Vector2.RIGHT
	await until(func() -> bool: return client.player.grains.distance_to(start) > 256, "the player has walked")
	client.direction = Vector2.ZERO


## Calls the admin API, and returns the answer's JSON.
func admin(route: String, body: Variant = null) -> Variant:
	var http: HTTPRequest = add(HTTPRequest.new())
	var headers := ["Authorization: Bearer " + cluster.admin_token, "Content-Type: application/json"]
	var method := HTTPClient.METHOD_GET if body == null else HTTPClient.METHOD_POST
	http.request(cluster.admin + "/api/v1/" + route, headers, method, "" if body == null else JSON.stringify(body))
	var response: Array = await http.request_completed
	var text: String = response[3].get_string_from_utf8()
	check(response[1] >= 200 and response[1] < 300, text)
	return JSON.parse_string(text) if text else null
