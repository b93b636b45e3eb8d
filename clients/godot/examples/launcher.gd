extends Control
## Starts the 2D or the 3D example, from a form or from the command line.
##
## It names none of the add-on's classes, since they are not known yet when it is compiled.

const GlobalClasses := preload("global_classes.gd")
const USAGE := """usage: godot --path clients/godot -- [--3d] [--walk [--resume]] [LOGIN_URL]
  --walk    walks for ten seconds, makes a request, and exits 0 if it has moved and seen another body
  --resume  also walks until it has resumed at another gateway"""

var _example: Node

@onready var _url: LineEdit = %Url
@onready var _name: LineEdit = %Name
@onready var _message: Label = %Message


func _ready() -> void:
	GlobalClasses.register()
	%Start2D.pressed.connect(_start.bind("2d"))
	%Start3D.pressed.connect(_start.bind("3d"))
	_url.text_submitted.connect(_start.bind("2d").unbind(1))
	_url.grab_focus()
	_name.text = "Guest %04d" % (randi() % 10000)
	var words := Array(OS.get_cmdline_user_args())
	var urls := words.filter(func(word: String) -> bool: return word not in ["--3d", "--walk", "--resume"])
	if urls.size() == 1 and not urls[0].begins_with("-"):
		_url.text = urls[0]
		_start("3d" if "--3d" in words else "2d", "--walk" in words, "--resume" in words)
	elif not words.is_empty() or DisplayServer.get_name() == "headless":
		printerr(USAGE)
		get_tree().quit(2)


func _start(which: String, walks := false, resumes := false) -> void:
	_example = load("res://examples/%s/example.tscn" % which).instantiate()
	hide()
	add_sibling.call_deferred(_example)
	await _example.ready
	var play := _example.get_node("Play")
	if walks:
		var walk: Node = load("res://examples/walk.gd").new(play, resumes)
		_example.add_child(walk)
	play.ended.connect(_show_form)
	play.enter(_url.text.strip_edges(), _name.text)


func _show_form(why: String) -> void:
	_example.queue_free()
	_message.text = why
	show()
	if DisplayServer.get_name() == "headless":
		printerr(why)
		get_tree().quit(1)
