// Operations on single elements. An invocation computes one.

const BLEND = 0u;
const RECTIFY = 1u;
const TANH = 2u;
const INVERSE_ROOT = 3u;
const AVERAGE = 4u;

@group(0) @binding(3) var<storage, read> first: array<f32>;
@group(0) @binding(4) var<storage, read> second: array<f32>;
@group(0) @binding(5) var<storage, read> third: array<f32>;
@group(0) @binding(6) var<storage, read> fourth: array<f32>;
@group(0) @binding(7) var<storage, read_write> out: array<f32>;

fn work(run: u32, i: u32) {
    let place = at(op.out, run, 0u, i);
    if form == BLEND {
        out[place] = blend(run, i / op.columns, i % op.columns);
        return;
    }
    var value = first[at(op.first, run, 0u, i)];
    // As an integer, so that a subnormal is positive on every device.
    if form == RECTIFY && bitcast<i32>(second[at(op.second, run, 0u, i)]) <= 0 {
        value *= op.scales.x;
    } else if form == TANH {
        // A driver may take it from exponentials, which must not overflow.
        value = clamp(tanh(clamp(value, -10.0, 10.0)), -1.0, 1.0);
    } else if form == INVERSE_ROOT {
        value = inverseSqrt(value + op.scales.x);
    } else if form == AVERAGE && step > op.start {
        let share = max(op.scales.x, 1.0 / f32(step - op.start + 1u));
        value = out[place] + share * (value - out[place]);
    }
    out[place] = value;
}

fn blend(run: u32, row: u32, column: u32) -> f32 {
    let rows = vec4(row) / max(op.repeats, vec4(1u));
    let found = vec4(
        first[at(op.first, run, rows.x, column)],
        second[at(op.second, run, rows.y, column)],
        third[at(op.third, run, rows.z, column)],
        fourth[at(op.fourth, run, rows.w, column)],
    );
    let factors = select(vec4(1.0), found, op.repeats > vec4(0u));
    let value = op.scales.x * factors.x * factors.y + op.scales.y * factors.z * factors.w;
    report_value(run, value);
    return value;
}
