// out = scale * curve'(sign * input).

const SOFTPLUS = 0u;
const HINGE = 1u;

@group(0) @binding(3) var<storage, read> input: array<f32>;
@group(0) @binding(4) var<storage, read_write> out: array<f32>;

fn work(run: u32, i: u32) {
    let y = op.scales.y * input[at(op.first, run, 0u, i)];
    var slope = op.scales.x;
    if op.choice == SOFTPLUS {
        // Within 80 the divisor stays below 2^126, where division is still accurate.
        slope = op.scales.x / (1.0 + exp(-clamp(y, -80.0, 80.0)));
    } else if op.choice == HINGE && y <= -1.0 {
        slope = 0.0;
    }
    out[at(op.out, run, 0u, i)] = slope;
}
