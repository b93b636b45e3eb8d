extends Node3D
## A player or a monster, with its name and its health.


func _on_body_changed(body: WorldmeshBody) -> void:
	if body.kind == GameTypes.MonsterBody.KIND:
		$Name.text = str(GameTypes.MonsterBody.from_value(body.fields).health)
	else:
		$Name.text = GameTypes.PlayerBody.from_value(body.fields).name
