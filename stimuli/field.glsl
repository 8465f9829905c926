#version 120
// One pixel of blob.py's image. painter.py fills in the names in capitals.

uniform sampler2D table, keys, levels, picture;
uniform vec2 corner;    // the field's lower left, in window pixels
uniform vec2 elements;  // columns and rows
uniform vec2 texels;    // the picture's size
uniform vec2 position;
uniform vec2 turn;      // cosine and sine of the orientation
uniform vec3 amplitude;
uniform float element, noise_sd, width, wavelength, phase;

vec2 key(float index) {
    return texture2D(keys, vec2((index + 0.5) / (elements.x + elements.y), 0.5)).xy;
}

vec3 texel(vec2 at) {
    bool inside = all(greaterThanEqual(at, vec2(0.0))) && all(lessThan(at, texels));
    return inside ? texture2D(picture, (at + 0.5) / texels).rgb : vec3(0.0);
}

// The picture, on a square from -1 to 1. The card's own interpolation has only 8 bits.
vec3 interpolated(vec2 place) {
    vec2 at = (place + 1.0) * texels / 2.0 - 0.5, low = floor(at), part = at - low;
    return mix(mix(texel(low), texel(low + vec2(1, 0)), part.x),
               mix(texel(low + vec2(0, 1)), texel(low + vec2(1, 1)), part.x), part.y);
}

// The mean, over one element, of a picture as large as the window.
vec3 drawn(vec2 cell) {
    vec3 sum = vec3(0.0);
    for (float x = 0.0; x < element; x++)
        for (float y = 0.0; y < element; y++)
            sum += texel(corner + cell * element + vec2(x, y));
    return 2.0 * sum / (element * element) - 1.0;
}

float level(float index) {
    return texture2D(levels, vec2((index + 0.5) / STEPS, 0.5)).r;
}

void main() {
    vec2 cell = floor((gl_FragCoord.xy - corner) / element);
    // The table repeats, which takes the sum of the keys modulo SIDE.
    float noise = texture2D(table, (key(cell.x) + key(elements.x + cell.y) + 0.5) / SIDE).r;

    vec2 away = (cell + 0.5 - elements / 2.0) * element - position;
    vec2 p = vec2(turn.x * away.x - turn.y * away.y, turn.y * away.x + turn.x * away.y);

    vec3 light = MEAN + noise_sd * noise + amplitude * (PROFILE);
    vec3 index = clamp(floor(light * STEPS), 0.0, STEPS - 1.0);
    gl_FragColor = vec4(level(index.r), level(index.g), level(index.b), 1.0);
}
