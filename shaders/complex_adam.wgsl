// Complex Adam. Its twin is src/rules/complex_adam.rs.
//
//   m  = beta1 m - g
//   v  = beta2 v + (1 - beta2) g^2
//   x += lr Re(m) / (sqrt(v / (1 - beta2^t)) + eps)

struct Block {
    len: u32,
    step_size: f32,
    momentum_re: f32,
    momentum_im: f32,
    // beta2, 1 - beta2 and 1 / sqrt(1 - beta2^t). The host forms the last two in f64, since in
    // f32 they lose three digits at beta2 = 0.999.
    decay: f32,
    square_weight: f32,
    root_scale: f32,
    eps: f32,
}

@group(0) @binding(0) var<uniform> block: Block;
@group(0) @binding(1) var<storage, read_write> params: array<f32>;
@group(0) @binding(2) var<storage, read> grads: array<f32>;
@group(0) @binding(3) var<storage, read_write> m_re: array<f32>;
@group(0) @binding(4) var<storage, read_write> m_im: array<f32>;
@group(0) @binding(5) var<storage, read_write> v: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    // A long dispatch is folded into rows, which can leave spare workgroups.
    let i = id.y * groups.x * 256u + id.x;
    if i >= block.len {
        return;
    }
    let gradient = grads[i];
    let old_re = m_re[i];
    let old_im = m_im[i];
    let re = block.momentum_re * old_re - block.momentum_im * old_im - gradient;
    let im = block.momentum_re * old_im + block.momentum_im * old_re;
    let square = block.decay * v[i] + block.square_weight * gradient * gradient;
    m_re[i] = re;
    m_im[i] = im;
    v[i] = square;
    params[i] += block.step_size * re / (sqrt(square) * block.root_scale + block.eps);
}
