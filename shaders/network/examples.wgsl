// Each row of out is a random image with its channels last, or that image's label as a 1 among 0s.
// An invocation writes one value, if the image lies in this binding.

const LABELS = 1u;

// The labels; or the images' bytes, plane after plane and four to a word.
@group(0) @binding(4) var<storage, read> data: array<u32>;
@group(0) @binding(5) var<storage, read_write> out: array<f32>;

fn work(run: u32, i: u32) {
    let column = i % op.columns;
    let chosen = bits(run, 1u, i / op.columns).x % op.depth - op.start;
    if form == LABELS {
        out[at(op.out, run, 0u, i)] = f32(data[chosen] == column);
    } else if chosen < op.span {
        let plane = op.columns / op.channels;
        let place = chosen * op.columns + column % op.channels * plane + column / op.channels;
        let byte = (data[place / 4u] >> (8u * (place % 4u))) & 255u;
        out[at(op.out, run, 0u, i)] = (f32(byte) - 127.5) / 127.5;
    }
}
