// Adam as an application might write it, with names and a layout of its own. To check it:
//
//   unspiral check examples/adam.wgsl --optimizer adam:lr=0.001 --entry adam \
//       --bind weights=params --bind exp_avg=m --bind exp_avg_sq=v \
//       --bind count=len --bind step=t --bind 'step_size=lr/(1-beta1^t)'

struct Settings {
    step_size: f32,
    beta1: f32,
    beta2: f32,
    eps: f32,
    step: u32,
    count: u32,
    padding: vec2<u32>,
}

override WORKGROUP: u32 = 64u;

@group(0) @binding(0) var<storage, read_write> weights: array<f32>;
@group(0) @binding(1) var<storage, read_write> grads: array<f32>;
@group(0) @binding(2) var<storage, read_write> exp_avg: array<f32>;
@group(0) @binding(3) var<storage, read_write> exp_avg_sq: array<f32>;
@group(0) @binding(4) var<uniform> settings: Settings;

@compute @workgroup_size(WORKGROUP)
fn adam(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x;
    if (i >= settings.count) {
        return;
    }
    let g = grads[i];
    let m = settings.beta1 * exp_avg[i] + (1.0 - settings.beta1) * g;
    let v = settings.beta2 * exp_avg_sq[i] + (1.0 - settings.beta2) * g * g;
    exp_avg[i] = m;
    exp_avg_sq[i] = v;
    let correction = 1.0 - pow(settings.beta2, f32(settings.step));
    weights[i] -= settings.step_size * m / (sqrt(v / correction) + settings.eps);
}

@compute @workgroup_size(WORKGROUP)
fn zero_grads(@builtin(global_invocation_id) id: vec3<u32>) {
    if (id.x < settings.count) {
        grads[id.x] = 0.0;
    }
}
