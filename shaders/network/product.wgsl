// out = finish(left * right), where a convolution reads its patches in place. An invocation keeps a
// 4 x 4 tile in registers. A tile's rows are of one group, so that they skip the same taps: one
// pixel of four examples, or one tap of four channels.
//
// A long sum is taken in parts of `span`, which lie one matrix after another until JOIN adds them.
// The depth of WEIGHTS counts rows of the small images.

const PLAIN = 0u;
const FORWARD = 1u;
const TRANSPOSED = 2u;
const WEIGHTS = 3u;
const JOIN = 4u;

const BIAS = 1u;
const BIAS_RELU = 2u;
const GATE = 3u;

@group(0) @binding(3) var<storage, read> left: array<f32>;
@group(0) @binding(4) var<storage, read> right: array<f32>;
@group(0) @binding(5) var<storage, read> operand: array<f32>;
@group(0) @binding(6) var<storage, read_write> out: array<f32>;

var<private> sums: mat4x4<f32>;

fn work(run: u32, item: u32) {
    var size = vec2(1u);
    if form == FORWARD {
        size = op.small;
    } else if form == TRANSPOSED {
        size = op.large;
    } else if form == WEIGHTS {
        size = op.taps;
    }
    let groups = size.x * size.y;
    let count = op.rows / groups;
    let across = (op.columns + 3u) / 4u;
    let down = (count + 3u) / 4u;
    let group = item / across % groups;
    let part = item / across / groups / down;
    // A tile that overhangs repeats the last row or column, and stores the same value again.
    let members = min(4u * (item / across / groups % down) + vec4(0u, 1u, 2u, 3u), vec4(count - 1u));
    let columns = min(4u * (item % across) + vec4(0u, 1u, 2u, 3u), vec4(op.columns - 1u));
    let rows = select(members * groups + group, group * count + members, form == WEIGHTS);

    let a = at(op.first, run, 0u, 0u);
    let b = at(op.second, run, 0u, 0u);
    let start = part * op.span;
    let end = min(start + op.span, op.depth);
    if form == PLAIN {
        let steps = vec2(op.first.column_stride, op.second.row_stride);
        let own_rows = a + rows * op.first.row_stride + start * steps.x;
        add(own_rows, b + columns * op.second.column_stride + start * steps.y, steps, end - start);
    } else if form == FORWARD {
        forward(a, b, coordinates(group, size), members, columns);
    } else if form == TRANSPOSED {
        transposed(a, b, coordinates(group, size), members, columns);
    } else if form == WEIGHTS {
        weights(a + members, b + columns, coordinates(group, size), start, end);
    } else {
        for (var k = 0u; k < end; k++) {
            let i = a + (k * op.rows + rows) * op.columns;
            sums += mat4x4(
                lefts(i.x + columns), lefts(i.y + columns), lefts(i.z + columns), lefts(i.w + columns)
            );
        }
    }

    if finish == BIAS || finish == BIAS_RELU {
        let bias = operands(run, 0u, columns);
        sums += mat4x4(bias, bias, bias, bias);
    }
    let sizes = max(max(bits(sums[0]), bits(sums[1])), max(bits(sums[2]), bits(sums[3])));
    report(run, max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)));
    let places = part * op.rows + rows;
    store(run, places.x, columns, sums[0]);
    store(run, places.y, columns, sums[1]);
    store(run, places.z, columns, sums[2]);
    store(run, places.w, columns, sums[3]);
}

// Adds `count` products of four rows of `left` with four columns of `right`.
fn add(rows: vec4<u32>, columns: vec4<u32>, steps: vec2<u32>, count: u32) {
    var a = rows;
    var b = columns;
    for (var k = 0u; k < count; k++) {
        let row = vec4(right[b.x], right[b.y], right[b.z], right[b.w]);
        sums += mat4x4(left[a.x] * row, left[a.y] * row, left[a.z] * row, left[a.w] * row);
        a += steps.x;
        b += steps.y;
    }
}

// One row of the filter is one stretch of the image, and of the weights.
fn forward(a: u32, b: u32, small: vec2<u32>, examples: vec4<u32>, columns: vec4<u32>) {
    let area = covered(small);
    let count = (area.high.y - area.low.y) * op.channels;
    for (var y = area.low.x; y < area.high.x; y++) {
        let pixels = (examples * op.large.x + y) * op.large.y + area.low.y;
        let row = tap(small, vec2(y, area.low.y)) * op.channels;
        add(a + pixels * op.channels, b + row * op.columns + columns, vec2(1u, op.columns), count);
    }
}

fn transposed(a: u32, b: u32, large: vec2<u32>, examples: vec4<u32>, columns: vec4<u32>) {
    let area = covering(large);
    let count = op.first.row_stride;
    for (var y = area.low.x; y < area.high.x; y++) {
        for (var x = area.low.y; x < area.high.y; x++) {
            let pixels = (examples * op.small.x + y) * op.small.y + x;
            let rows = tap(vec2(y, x), large) * op.channels + columns;
            add(a + pixels * count, b + rows * count, vec2(1u), count);
        }
    }
}

fn weights(a: vec4<u32>, b: vec4<u32>, offset: vec2<u32>, start: u32, end: u32) {
    // The positions at which this tap lies inside the large image.
    let edge = op.large + op.padding;
    let low = (op.padding - min(offset, op.padding) + op.stride - 1u) / op.stride;
    let high = max(min((edge - min(offset, edge) + op.stride - 1u) / op.stride, op.small), low);
    let steps = vec2(op.stride.y * op.channels, op.columns);
    for (var line = start; line < end; line++) {
        let small = vec2(line % op.small.x, low.y);
        if small.x >= low.x && small.x < high.x {
            let large = small * op.stride + offset - op.padding;
            let pixel = (line / op.small.x * op.large.x + large.x) * op.large.y + large.y;
            let row = line * op.small.y + low.y;
            add(a + pixel * op.channels, b + row * op.columns, steps, high.y - low.y);
        }
    }
}

fn bits(values: vec4<f32>) -> vec4<u32> {
    return bitcast<vec4<u32>>(values) & vec4(0x7fffffffu);
}

fn lefts(i: vec4<u32>) -> vec4<f32> {
    return vec4(left[i.x], left[i.y], left[i.z], left[i.w]);
}

fn operands(run: u32, row: u32, columns: vec4<u32>) -> vec4<f32> {
    let i = at(op.third, run, row, 0u) + columns;
    return vec4(operand[i.x], operand[i.y], operand[i.z], operand[i.w]);
}

fn store(run: u32, row: u32, columns: vec4<u32>, results: vec4<f32>) {
    var values = results;
    if finish == BIAS_RELU {
        values = max(results, op.scales.x * results);
    } else if finish == GATE {
        // As integers, so that a subnormal is positive on every device.
        let open = bitcast<vec4<i32>>(operands(run, row, columns)) > vec4(0);
        values = select(op.scales.x * results, results, open);
    }
    let i = at(op.out, run, row, 0u) + columns;
    out[i.x] = values.x;
    out[i.y] = values.y;
    out[i.z] = values.z;
    out[i.w] = values.w;
}
