// One part of a join. The output's offset is that of the part's first column.

@group(0) @binding(3) var<storage, read> input: array<u32>;
@group(0) @binding(4) var<storage, read_write> out: array<u32>;

fn work(run: u32, i: u32) {
    out[at(op.out, run, i / op.columns, i % op.columns)] = input[at(op.first, run, 0u, i)];
}
