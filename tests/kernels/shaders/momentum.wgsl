// Heavy ball with every option of PyTorch's SGD, and the uniform in a group of its own.
struct Options {
    lr: f32,
    momentum: f32,
    dampening: f32,
    weight_decay: f32,
    nesterov: u32,
    started: u32,
    len: i32,
}

@group(2) @binding(7) var<uniform> options: Options;
@group(0) @binding(0) var<storage, read> grads: array<f32>;
@group(0) @binding(1) var<storage, read_write> params: array<f32>;
@group(0) @binding(5) var<storage, read_write> m: array<f32>;

@compute @workgroup_size(128, 1, 1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = i32(id.x);
    if (i < options.len) {
        var d = grads[i];
        if (options.weight_decay != 0.0) {
            d = fma(options.weight_decay, params[i], d);
        }
        if (options.momentum != 0.0) {
            let b = select(d, options.momentum * m[i] + (1.0 - options.dampening) * d, options.started != 0u);
            m[i] = b;
            d = select(b, d + options.momentum * b, options.nesterov == 1u);
        }
        params[i] = params[i] - options.lr * d;
    }
}
