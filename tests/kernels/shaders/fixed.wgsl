// Gradient descent on arrays of a fixed length.
@group(0) @binding(0) var<storage, read_write> params: array<f32, 300>;
@group(0) @binding(1) var<storage, read> grads: array<f32, 300>;
@group(0) @binding(2) var<uniform> lr: f32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < 300u { params[id.x] -= lr * grads[id.x]; }
}
