// Pooling and its transposes. An invocation computes one channel of one pixel.

const POOL = 0u;
const SPREAD = 1u;
const MAX_POOL = 2u;
const ROUTE = 3u;

@group(0) @binding(3) var<storage, read> input: array<f32>;
@group(0) @binding(4) var<storage, read> values: array<f32>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;

fn work(run: u32, i: u32) {
    let shrinks = form == POOL || form == MAX_POOL;
    let own = select(op.large, op.small, shrinks);
    let other = select(op.small, op.large, shrinks);
    let channel = i % op.columns;
    let example = i / op.columns / (own.x * own.y);
    let here = coordinates(i / op.columns % (own.x * own.y), own);
    var area = covering(here);
    if shrinks {
        area = covered(here);
    }

    var result = 0.0;
    for (var y = area.low.x; y < area.high.x; y++) {
        for (var x = area.low.y; x < area.high.y; x++) {
            let value = input[at(op.first, run, (example * other.x + y) * other.y + x, channel)];
            if form == MAX_POOL {
                result = select(max(result, value), value, all(vec2(y, x) == area.low));
            } else if form != ROUTE {
                result += op.scales.x * value;
            } else if all(first_maximum(run, example, channel, vec2(y, x)) == here) {
                result += value;
            }
        }
    }
    out[at(op.out, run, 0u, i)] = result;
}

fn first_maximum(run: u32, example: u32, channel: u32, small: vec2<u32>) -> vec2<u32> {
    let area = covered(small);
    var best = area.low;
    var most = 0.0;
    for (var y = area.low.x; y < area.high.x; y++) {
        for (var x = area.low.y; x < area.high.y; x++) {
            let row = (example * op.large.x + y) * op.large.y + x;
            let value = values[at(op.second, run, row, channel)];
            if value > most || all(vec2(y, x) == area.low) {
                best = vec2(y, x);
                most = value;
            }
        }
    }
    return best;
}
