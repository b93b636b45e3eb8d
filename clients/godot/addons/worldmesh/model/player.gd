class_name WorldmeshPlayer
extends WorldmeshBody
## The player's own body. Its [member position] is the prediction, evened out between steps and after corrections.
##
## In a session without a body, it holds only the player's id.

## Where the body will stand after the pending steps, in Godot's 3D axes.
var predicted := Vector3.ZERO
## Two instances of one template have different numbers. The open world is 0.
var space := 0
## On the ground plane, in units a second.
var velocity := Vector2.ZERO
## How fast a full step takes it, in units a second.
var speed := 0.0
## Steps move nothing while it is carried.
var is_carried := false
var is_concealed := false
## Changes with each restore after a crash.
var restores := 0
## The number of the last input that the body has applied.
var last_input := 0
## The steps that have reached the body, and that it has yet to take.
var waiting_steps := 0
