## Lets this project run before the editor has ever opened it. A project of your own does not need this.
##
## Godot knows each [code]class_name[/code] from a cache that only its editor writes. So this finds them in the scripts,
## and loads that cache from a resource pack in the system's temporary folder.

const CACHE := "res://.godot/global_script_class_cache.cfg"


static func register() -> void:
	var classes: Array[Dictionary] = []
	var head := RegEx.create_from_string("(?m)^(@abstract )?class_name (\\w+)(?:\\nextends (\\w+))?")
	for path in find_scripts("res://"):
		var found := head.search(FileAccess.get_file_as_string(path))
		if found:
			var base := found.get_string(3) if found.get_string(3) else "RefCounted"
			var entry := {"class": StringName(found.get_string(2)), "base": StringName(base), "path": path}
			entry.merge({"language": &"GDScript", "icon": "", "is_abstract": found.get_start(1) >= 0, "is_tool": false})
			classes.append(entry)
	if classes.size() > ProjectSettings.get_global_class_list().size():
		_load_cache(classes)


static func find_scripts(folder: String) -> PackedStringArray:
	var paths := PackedStringArray()
	for file in DirAccess.get_files_at(folder):
		if file.ends_with(".gd"):
			paths.append(folder.path_join(file))
	for inner in DirAccess.get_directories_at(folder):
		paths.append_array(find_scripts(folder.path_join(inner)))
	return paths


static func _load_cache(classes: Array[Dictionary]) -> void:
	var temporary := DirAccess.create_temp("worldmesh-%d" % OS.get_process_id())
	var file := temporary.get_current_dir().path_join("classes.cfg")
	var pack := temporary.get_current_dir().path_join("classes.pck")
	var cache := ConfigFile.new()
	cache.set_value("", "list", classes)
	cache.save(file)
	var packer := PCKPacker.new()
	packer.pck_start(pack)
	packer.add_file(CACHE, file)
	packer.flush()
	if not ProjectSettings.load_resource_pack(pack):
		push_error("Cannot write %s. Open the project in Godot's editor once." % pack)
