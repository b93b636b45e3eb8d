extends Node3D
## A player with their name, or a monster with its health once it is hurt.

const MONSTER_HEALTH := 30


func _on_body_changed(body: WorldmeshBody) -> void:
	if body.kind == GameTypes.MonsterBody.KIND:
		var health := GameTypes.MonsterBody.from_value(body.fields).health
		$Name.text = str(health) if health < MONSTER_HEALTH else ""
	else:
		$Name.text = GameTypes.PlayerBody.from_value(body.fields).name
