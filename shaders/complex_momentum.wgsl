// Complex momentum with the real-part update. Its twin is src/rules/complex_momentum.rs.
//
//   m  = beta m - g
//   x += Re(lr m)

struct Block {
    len: u32,
    step_size_re: f32,
    step_size_im: f32,
    momentum_re: f32,
    momentum_im: f32,
}

@group(0) @binding(0) var<uniform> block: Block;
@group(0) @binding(1) var<storage, read_write> params: array<f32>;
@group(0) @binding(2) var<storage, read> grads: array<f32>;
@group(0) @binding(3) var<storage, read_write> m_re: array<f32>;
@group(0) @binding(4) var<storage, read_write> m_im: array<f32>;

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
    m_re[i] = re;
    m_im[i] = im;
    params[i] += block.step_size_re * re - block.step_size_im * im;
}
