// What the shaders that draw begin with.

@group(0) @binding(3) var<storage, read> seeds: array<vec2<u32>>;

// Threefry-2x32 with 20 rounds, as in src/random.rs.
fn bits(run: u32, for_rows: u32, index: u32) -> vec2<u32> {
    let seed = seeds[run] + vec2(0u, (op.choice >> 11u) * 0x9e3779b9u);
    let keys = vec3(seed, seed.x ^ seed.y ^ 0x1bd11bdau);
    let odd = vec4(13u, 15u, 26u, 6u);
    let even = vec4(17u, 29u, 16u, 24u);
    var x = vec2(step, (op.choice << 21u) | (for_rows << 20u) | index) + seed;
    x = rounds(x, odd) + keys.yz + vec2(0u, 1u);
    x = rounds(x, even) + keys.zx + vec2(0u, 2u);
    x = rounds(x, odd) + keys.xy + vec2(0u, 3u);
    x = rounds(x, even) + keys.yz + vec2(0u, 4u);
    return rounds(x, odd) + keys.zx + vec2(0u, 5u);
}

fn rounds(x: vec2<u32>, by: vec4<u32>) -> vec2<u32> {
    return stir(stir(stir(stir(x, by.x), by.y), by.z), by.w);
}

fn stir(x: vec2<u32>, by: u32) -> vec2<u32> {
    let sum = x.x + x.y;
    return vec2(sum, ((x.y << by) | (x.y >> (32u - by))) ^ sum);
}
