// out = spread * normal noise, plus a random row of the table for each row if it has any.
// An invocation draws two values, by the Box-Muller transform.

@group(0) @binding(3) var<storage, read> table: array<f32>;
@group(0) @binding(4) var<storage, read> seeds: array<vec2<u32>>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;

fn work(run: u32, pair: u32) {
    let unit = (vec2<f32>(bits(run, 0u, pair) >> vec2(9u)) + 0.5) / 8388608.0;
    // Near 1, log has only an absolute guarantee and may come out positive.
    let radius = op.scale * sqrt(max(-2.0 * log(unit.x), 0.0));
    // sin and cos have a guarantee only from -pi to pi.
    let angle = (unit.y - 0.5) * 6.283185307179586;
    store(run, 2u * pair, radius * cos(angle));
    if 2u * pair + 1u < op.rows * op.columns {
        store(run, 2u * pair + 1u, radius * sin(angle));
    }
}

fn store(run: u32, i: u32, noise: f32) {
    var value = noise;
    if op.depth > 0u {
        let chosen = bits(run, 1u, i / op.columns).x % op.depth;
        value += table[at(op.first, run, chosen, i % op.columns)];
    }
    out[at(op.out, run, 0u, i)] = value;
}

// Threefry-2x32 with 20 rounds, as in src/random.rs.
fn bits(run: u32, for_rows: u32, index: u32) -> vec2<u32> {
    let seed = seeds[run];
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
