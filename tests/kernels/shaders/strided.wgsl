// RMSprop in a grid-stride loop, out of place, with overrides and a list of settings.
override threads: u32;
@id(3) override eps: f32 = 1.0;

@group(0) @binding(0) var<storage, read> old: array<f32>;
@group(0) @binding(1) var<storage, read_write> params: array<f32>;
@group(0) @binding(2) var<storage, read> grads: array<f32>;
@group(0) @binding(3) var<storage, read_write> v: array<f32>;
@group(0) @binding(4) var<storage, read> list: array<f32>;

@compute @workgroup_size(threads)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let stride = groups.x * threads;
    for (var i = id.x; i < u32(list[2]); i += stride) {
        let g = grads[i];
        v[i] = list[1] * v[i] + (1.0 - list[1]) * g * g;
        params[i] = old[i] - list[0] * g / (sqrt(v[i]) + eps);
    }
}
