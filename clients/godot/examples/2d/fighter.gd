extends Node2D
## A player or a monster, with its name and its health.

@export var full_health := 100.0


func _on_body_changed(body: WorldmeshBody) -> void:
	if body.kind == GameTypes.MonsterBody.KIND:
		$Health.scale.x = minf(GameTypes.MonsterBody.from_value(body.fields).health / full_health, 1.0)
	else:
		var player := GameTypes.PlayerBody.from_value(body.fields)
		$Name.text = player.name
		$Health.scale.x = minf(player.health / full_health, 1.0)
