// Complex Adam with its buffer in two arrays, several uniforms, and a step count in f32.
struct Decays { beta1: vec2<f32>, beta2: f32, eps: f32 }

@group(0) @binding(0) var<storage, read_write> params: array<f32>;
@group(0) @binding(1) var<storage, read> grads: array<f32>;
@group(0) @binding(2) var<storage, read_write> m_re: array<f32>;
@group(0) @binding(3) var<storage, read_write> m_im: array<f32>;
@group(0) @binding(4) var<storage, read_write> v: array<f32>;
@group(1) @binding(0) var<uniform> decays: Decays;
@group(1) @binding(1) var<uniform> schedule: vec4<f32>;
@group(1) @binding(2) var<uniform> len: u32;

@compute @workgroup_size(96)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x;
    if !(i < len) { return; }
    let d = decays;
    let g = grads[i];
    let re = d.beta1.x * m_re[i] - d.beta1.y * m_im[i] - g;
    let im = d.beta1.x * m_im[i] + d.beta1.y * m_re[i];
    m_re[i] = re;
    m_im[i] = im;
    v[i] = mix(g * g, v[i], d.beta2);
    let corrected = v[i] / (1.0 - pow(d.beta2, schedule.y));
    params[i] += schedule.x * re / (sqrt(corrected) + d.eps);
}
