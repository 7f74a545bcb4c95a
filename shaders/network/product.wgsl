// out = finish(left * right). An invocation computes a 4 x 4 tile.

const BIAS = 1u;
const BIAS_RELU = 2u;
const GATE = 3u;
override finish: u32;

@group(0) @binding(3) var<storage, read> left: array<f32>;
@group(0) @binding(4) var<storage, read> right: array<f32>;
@group(0) @binding(5) var<storage, read> operand: array<f32>;
@group(0) @binding(6) var<storage, read_write> out: array<f32>;

fn work(run: u32, item: u32) {
    let across = (op.columns + 3u) / 4u;
    let top = 4u * (item / across);
    // A tile that overhangs repeats the last row or column, and stores the same value again.
    let rows = min(top + vec4(0u, 1u, 2u, 3u), vec4(op.rows - 1u));
    let columns = min(4u * (item % across) + vec4(0u, 1u, 2u, 3u), vec4(op.columns - 1u));

    var a = at(op.first, run, 0u, 0u) + rows * op.first.row_stride;
    var b = at(op.second, run, 0u, 0u) + columns * op.second.column_stride;
    let a_step = op.first.column_stride;
    let b_step = op.second.row_stride;
    let depth = op.depth;
    var sums = mat4x4<f32>();
    for (var k = 0u; k < depth; k++) {
        let row = vec4(right[b.x], right[b.y], right[b.z], right[b.w]);
        sums += mat4x4(left[a.x] * row, left[a.y] * row, left[a.z] * row, left[a.w] * row);
        a += a_step;
        b += b_step;
    }

    if finish == BIAS || finish == BIAS_RELU {
        let bias = operands(run, 0u, columns);
        sums += mat4x4(bias, bias, bias, bias);
    }
    let sizes = max(max(size(sums[0]), size(sums[1])), max(size(sums[2]), size(sums[3])));
    report(run, max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)));
    store(run, rows.x, columns, sums[0]);
    store(run, rows.y, columns, sums[1]);
    store(run, rows.z, columns, sums[2]);
    store(run, rows.w, columns, sums[3]);
}

fn size(values: vec4<f32>) -> vec4<u32> {
    return bitcast<vec4<u32>>(values) & vec4(0x7fffffffu);
}

fn operands(run: u32, row: u32, columns: vec4<u32>) -> vec4<f32> {
    let i = at(op.third, run, row, 0u) + columns;
    return vec4(operand[i.x], operand[i.y], operand[i.z], operand[i.w]);
}

fn store(run: u32, row: u32, columns: vec4<u32>, sums: vec4<f32>) {
    var values = sums;
    if finish == BIAS_RELU {
        values = max(sums, vec4(0.0));
    } else if finish == GATE {
        // As integers, so that a subnormal is positive on every device.
        values = select(vec4(0.0), sums, bitcast<vec4<i32>>(operands(run, row, columns)) > vec4(0));
    }
    let i = at(op.out, run, row, 0u) + columns;
    out[i.x] = values.x;
    out[i.y] = values.y;
    out[i.z] = values.z;
    out[i.w] = values.w;
}
