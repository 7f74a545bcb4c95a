// out = spread * normal noise, plus a random row of the table for each row if it has any.
// An invocation draws two values, by the Box-Muller transform; or one value of uniform noise.

const UNIFORM = 1u;

@group(0) @binding(4) var<storage, read> table: array<f32>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;

fn work(run: u32, pair: u32) {
    let unit = (vec2<f32>(bits(run, 0u, pair) >> vec2(9u)) + 0.5) / 8388608.0;
    if form == UNIFORM {
        store(run, pair, (unit.x - 0.5) * 2.0 * op.scales.x);
        return;
    }
    // Near 1, log has only an absolute guarantee and may come out positive.
    let radius = op.scales.x * sqrt(max(-2.0 * log(unit.x), 0.0));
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
