// Heavy-ball momentum of either sign. Its twin is src/rules/momentum.rs.
//
//   m  = beta m + (1 - dampening) g
//   x -= lr m, or lr (g + beta m) with Nesterov's look-ahead

struct Block {
    len: u32,
    weight_decay: f32,
    momentum: f32,
    // 1 - dampening, but 1 at the first step.
    gradient_weight: f32,
    // lr and 0, or lr beta and lr with Nesterov's look-ahead.
    buffer_step: f32,
    gradient_step: f32,
}

@group(0) @binding(0) var<uniform> block: Block;
@group(0) @binding(1) var<storage, read_write> params: array<f32>;
@group(0) @binding(2) var<storage, read> grads: array<f32>;
@group(0) @binding(3) var<storage, read_write> m: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    // A long dispatch is folded into rows, which can leave spare workgroups.
    let i = id.y * groups.x * 256u + id.x;
    if i >= block.len {
        return;
    }
    let x = params[i];
    let gradient = grads[i] + block.weight_decay * x;
    let buffer = block.momentum * m[i] + block.gradient_weight * gradient;
    m[i] = buffer;
    params[i] = x - (block.buffer_step * buffer + block.gradient_step * gradient);
}
