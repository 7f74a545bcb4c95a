// AdamW on vec4 elements, with both corrections folded into the step size and eps.
struct Moments { m: vec4<f32>, v: vec4<f32> }
struct Settings { betas: vec2<f32>, lr: f32, eps: f32, weight_decay: f32, t: i32, len: u32, _pad: u32 }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read_write> params: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> grads: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> moments: array<Moments>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x;
    if i >= (settings.len + 3u) / 4u { return; }
    let g = grads[i];
    var own = moments[i];
    own.m += (1.0 - settings.betas.x) * (g - own.m);
    own.v += (1.0 - settings.betas.y) * (g * g - own.v);
    moments[i] = own;
    let corrections = 1.0 - pow(settings.betas, vec2(f32(settings.t)));
    let root = sqrt(corrections.y);
    let rate = settings.lr * root / corrections.x;
    params[i] = params[i] * (1.0 - settings.lr * settings.weight_decay) - rate * own.m / (sqrt(own.v) + settings.eps * root);
}
