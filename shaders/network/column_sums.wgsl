// Each row of out is the scaled sum of a group of the input's rows. An invocation sums one column
// of one part of a group. The sums of several parts lie one matrix after another, and JOIN adds them.

const TIMES = 1u;
const JOIN = 2u;

@group(0) @binding(3) var<storage, read> input: array<f32>;
@group(0) @binding(4) var<storage, read> times: array<f32>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;

fn work(run: u32, item: u32) {
    let size = op.rows * op.columns;
    let start = item / size * op.span;
    let count = min(op.span, op.depth - start);
    var place = ((item % size / op.columns) * op.depth + start) * op.columns + item % op.columns;
    var stride = op.columns;
    if form == JOIN {
        place = item;
        stride = size;
    }
    let a = at(op.first, run, 0u, 0u);
    let b = at(op.second, run, 0u, 0u);
    var sum = 0.0;
    for (var row = 0u; row < count; row++) {
        if form == TIMES {
            sum += input[a + place] * times[b + place];
        } else {
            sum += input[a + place];
        }
        place += stride;
    }
    sum *= op.scales.x;
    report_value(run, sum);
    out[at(op.out, run, 0u, item)] = sum;
}
