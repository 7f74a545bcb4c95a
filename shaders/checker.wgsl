// Generates a kernel's inputs and checks its results, on the device. The twin of the generator is
// src/conformance/inputs.rs. src/conformance/resident/source.rs adds the constants, the buffers,
// `Step`, and the functions `visit`, `set_back` and `testify` of one rule.

@group(0) @binding(0) var<uniform> given: Step;
// Lavapipe would read a uniform again for each element, which takes a third of its time.
var<private> step: Step;
// One element that failed, and then a mark and a worst share for each tile of each pass.
@group(0) @binding(1) var<storage, read_write> records: array<atomic<u32>>;
// Every buffer as it was before the step, `step.stride` apart.
@group(0) @binding(2) var<storage, read> before: array<u32>;

const SIGN = 0x80000000u;
const SIZE = 0x7fffffffu;
const FRACTION = 0x007fffffu;
const INFINITY = 0x7f800000u;

fn finalize(start: u32) -> u32 {
    var x = (start ^ (start >> 16u)) * 0x85ebca6bu;
    x = (x ^ (x >> 13u)) * 0xc2b2ae35u;
    return x ^ (x >> 16u);
}

fn mix32(key: vec2<u32>, i: u32) -> u32 {
    let low = step.first.x + i;
    let high = step.first.y + u32(low < i);
    return finalize(finalize(low + key.x) ^ (key.y + high * 0x9e3779b9u));
}

fn below(element: u32, bits: u32) -> u32 {
    let fraction = element & 0xffffu;
    let is_wide = (element & 0x10000u) == 0u;
    let exponent = select(97u + ((fraction * 35u) >> 16u), (fraction * 185u) >> 16u, is_wide);
    return exponent - min(exponent, (bits >> 23u) & 3u);
}

fn with_exponent(exponent: u32, bits: u32, largest: u32) -> u32 {
    return min((bits & FRACTION) | (exponent << 23u), largest) | (bits & SIGN);
}

fn start_parameter(element: u32, bits: u32) -> u32 {
    let choice = (bits >> 25u) & 7u;
    let exponent = select(below(element, bits), 126u, choice < 6u);
    return select(with_exponent(exponent, bits, LARGEST_GRADIENT), 0u, choice < 3u);
}

fn start_state(element: u32, bits: u32, is_square: bool) -> u32 {
    let exponent = below(element, bits);
    let square = with_exponent(max(2u * exponent, 127u) - 127u, bits & FRACTION, LARGEST_SQUARE);
    let value = select(with_exponent(exponent, bits, LARGEST_GRADIENT), square, is_square);
    return select(value, 0u, step.is_fresh != 0u || ((bits >> 25u) & 7u) == 0u);
}

// `cancelling` holds the gradients at which the new parameter and the first state are zero.
fn gradient(element: u32, i: u32, cancelling: vec2<f32>) -> u32 {
    let bits = mix32(step.buffers[1].xy, i);
    let kind = (element >> 17u) & 31u;
    let wanted = bitcast<u32>(select(cancelling.y, cancelling.x, kind < 2u));
    let cancels = (kind < CANCELLING) & ((wanted & SIZE) - 1u < LARGEST_GRADIENT);
    let usual = with_exponent(below(element, bits), bits, LARGEST_GRADIENT);
    return select(select(usual, wanted, cancels), 0u, (kind == 31u) | (((bits >> 25u) & 15u) == 0u));
}

fn carried(bits: u32, largest: u32) -> u32 {
    return select(bits, bitcast<u32>(1.0f), (bits & SIZE) > largest);
}

// The f32 with these bits, exactly. A plain conversion may flush a subnormal, so one is given the
// least normal exponent first, and the leading bit that this adds is taken away in f64.
fn widen(bits: u32) -> f64 {
    let lead = select(0u, 0x00800000u, (bits & INFINITY) == 0u);
    return f64(bitcast<f32>(bits | lead)) - f64(bitcast<f32>(lead | (bits & SIGN)));
}

// A share as a whole number of units, or FAILED.
fn units(share: f64, is_wrong: bool) -> u32 {
    return select(u32(f32(share) * f32(WHOLE) + 0.5), FAILED, is_wrong);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    step = given;
    let base = tile.x * TILE;
    var worst = 0u;
    var grown = 0u;
    var turn = 0u;
    for (; turn < TILE / LANES; turn++) {
        let place = turn * LANES + lane;
        if base + place >= step.len {
            break;
        }
        // The element's share in units, and whether a value has grown too large.
        let found = visit(base + place);
        worst = max(worst, found.x * TILE + (TILE - 1u - place));
        grown |= found.y << turn;
    }
    for (; grown != 0u; grown &= grown - 1u) {
        set_back(base + firstTrailingBit(grown) * LANES + lane);
    }
    if worst / TILE == FAILED && atomicExchange(&records[0], 1u) == 0u {
        let i = base + TILE - 1u - worst % TILE;
        atomicStore(&records[1], step.number);
        atomicStore(&records[2], i);
        testify(i);
    }
    let record = step.record + 2u * tile.x;
    atomicMax(&records[record + 1u], worst);
    atomicAdd(&records[record], turn * step.mark);
}
