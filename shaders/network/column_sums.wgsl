// out is the sum of the input's rows. An invocation sums one column.

@group(0) @binding(3) var<storage, read> input: array<f32>;
@group(0) @binding(4) var<storage, read_write> out: array<f32>;

fn work(run: u32, column: u32) {
    let first = at(op.first, run, 0u, column);
    let stride = op.first.row_stride;
    let depth = op.depth;
    var sum = 0.0;
    for (var row = 0u; row < depth; row++) {
        sum += input[first + row * stride];
    }
    out[at(op.out, run, 0u, column)] = sum;
}
