// Complex momentum on vec2 values, with helpers, the opposite sign for the buffer, and its settings
// in a storage buffer.
struct Settings { lr: vec2<f32>, beta: vec2<f32>, len: u32 }

@group(0) @binding(0) var<storage, read_write> params: array<f32>;
@group(0) @binding(1) var<storage, read_write> m: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> settings: Settings;
@group(0) @binding(3) var<storage, read> grads: array<f32>;

fn times(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    return vec2(a.x * b.x - a.y * b.y, dot(a, b.yx));
}

fn advance(s: Settings, buffer: ptr<function, vec2<f32>>, g: f32) {
    *buffer = times(s.beta, *buffer) + vec2(g, 0.0);
}

@compute @workgroup_size(8, 8)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let i = (group.y * groups.x + group.x) * 64u + lane;
    if i >= settings.len { return; }
    var buffer = m[i];
    advance(settings, &buffer, grads[i]);
    m[i] = buffer;
    params[i] -= times(settings.lr, buffer).x;
}
