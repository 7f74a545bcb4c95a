// A velocity that holds the step size, with no uniform at all and arrays wrapped in structs.
struct Tensor { values: array<f32> }

const RATE = 0.05;
const MU: f32 = 0.9;

@group(0) @binding(0) var<storage, read_write> params: Tensor;
@group(0) @binding(1) var<storage, read> grads: Tensor;
@group(0) @binding(2) var<storage, read_write> velocity: Tensor;

@compute @workgroup_size(32)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = group.x * 32u + lane;
    if i >= arrayLength(&params.values) { return; }
    velocity.values[i] = MU * velocity.values[i] - RATE * grads.values[i];
    params.values[i] += velocity.values[i];
}
