// Adam with four elements an invocation, and corrections that one invocation shares with its group.
struct Settings { lr: f32, beta1: f32, beta2: f32, eps: f32, t: u32, len: u32 }

@group(0) @binding(0) var<uniform> s: Settings;
@group(0) @binding(1) var<storage, read_write> params: array<f32>;
@group(0) @binding(2) var<storage, read> grads: array<f32>;
@group(0) @binding(3) var<storage, read_write> m: array<f32>;
@group(0) @binding(4) var<storage, read_write> v: array<f32>;
var<workgroup> corrections: vec2<f32>;

fn power(base: f32, exponent: u32) -> f32 {
    var result = 1.0;
    var square = base;
    for (var rest = exponent; rest > 0u; rest >>= 1u) {
        if (rest & 1u) == 1u { result *= square; }
        square *= square;
    }
    return result;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    if lane == 0u {
        corrections = 1.0 - vec2(power(s.beta1, s.t), power(s.beta2, s.t));
    }
    workgroupBarrier();
    for (var i = 4u * id.x; i < min(4u * id.x + 4u, s.len); i++) {
        let g = grads[i];
        m[i] = s.beta1 * m[i] + (1.0 - s.beta1) * g;
        v[i] = s.beta2 * v[i] + (1.0 - s.beta2) * g * g;
        params[i] -= s.lr * (m[i] / corrections.x) / (sqrt(v[i] / corrections.y) + s.eps);
    }
}
