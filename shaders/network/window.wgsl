// What the shaders that slide a filter begin with. Each vec2 is along the height and the width.

// A rectangle of pixels, without its `high` edges.
struct Area {
    low: vec2<u32>,
    high: vec2<u32>,
}

fn coordinates(pixel: u32, size: vec2<u32>) -> vec2<u32> {
    return vec2(pixel / size.y, pixel % size.y);
}

// The large image's pixels that lie under the filter at a small one.
fn covered(small: vec2<u32>) -> Area {
    let start = small * op.stride;
    return Area(max(start, op.padding) - op.padding, min(start + op.taps - op.padding, op.large));
}

// The small image's pixels at which the filter covers a large one.
fn covering(large: vec2<u32>) -> Area {
    let padded = large + op.padding;
    let low = (max(padded + op.stride, op.taps) - op.taps) / op.stride;
    return Area(low, min(padded / op.stride + 1u, op.small));
}

// The number of the tap that joins two pixels.
fn tap(small: vec2<u32>, large: vec2<u32>) -> u32 {
    let offset = large + op.padding - small * op.stride;
    return offset.x * op.taps.y + offset.y;
}
