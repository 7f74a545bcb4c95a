// out = input, bit for bit.

@group(0) @binding(3) var<storage, read> input: array<u32>;
@group(0) @binding(4) var<storage, read_write> out: array<u32>;

fn work(run: u32, i: u32) {
    out[at(op.out, run, 0u, i)] = input[at(op.first, run, 0u, i)];
}
