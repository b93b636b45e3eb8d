// A floor with a grid. What lies well over the player's head is cut away around them.
shader_type spatial;

uniform vec3 tint : source_color = vec3(1.0);
instance uniform vec3 player = vec3(0.0, 1000.0, 0.0);

varying vec3 place;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
}

void fragment() {
	if (place.y > player.y + 2.5 && distance(place.xz, player.xz + vec2(0.0, place.y - player.y)) < 7.0) {
		discard;
	}
	vec2 to_line = abs(fract(place.xz / 2.5 + 0.5) - 0.5) / fwidth(place.xz / 2.5);
	ALBEDO = COLOR.rgb * tint * mix(1.25, 1.0, min(min(to_line.x, to_line.y), 1.0));
}
