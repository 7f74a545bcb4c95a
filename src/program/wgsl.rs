//! Printing a rule's graph as a WGSL kernel, laid out like those in `shaders/`.

use super::{Method, Node, print};

/// Invocations in one workgroup of an optimizer kernel: the most that every wgpu device allows.
pub const WORKGROUP: u32 = 256;

/// A kernel's uniform block as 32-bit words: the number of elements, then each coefficient rounded
/// to the nearest f32.
pub fn parameter_block(len: u32, coefficients: &[f64]) -> Vec<u32> {
    std::iter::once(len).chain(coefficients.iter().map(|&c| (c as f32).to_bits())).collect()
}

pub(super) fn print(method: &Method) -> String {
    let buffers: Vec<String> = method.buffers().iter().map(|name| name.replace('.', "_")).collect();
    let mut lines = vec![
        format!("// `{}`, printed from its rule by `Method::wgsl`.\n", method.label()),
        "struct Block {\n    len: u32,".to_owned(),
    ];
    lines.extend(method.coefficients.iter().map(|name| format!("    {name}: f32,")));
    lines.push("}\n\n@group(0) @binding(0) var<uniform> block: Block;".to_owned());
    for (binding, name) in (1..).zip(&buffers) {
        let access = if name == "grads" { "read" } else { "read_write" };
        lines.push(format!(
            "@group(0) @binding({binding}) var<storage, {access}> {name}: array<f32>;"
        ));
    }
    lines.push(format!(
        "
@compute @workgroup_size({WORKGROUP})
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    let i = id.y * groups.x * {WORKGROUP}u + id.x;
    if i >= block.len {{
        return;
    }}"
    ));
    lines.extend(buffers.iter().map(|name| format!("    let old_{name} = {name}[i];")));

    let written: Vec<&String> = buffers.iter().filter(|&name| name != "grads").collect();
    let names: Vec<_> = written.iter().map(|name| format!("new_{name}")).collect();
    let (bindings, results) =
        print::bindings(&method.graph(), &names, "common", |node, at| match node {
            Node::Coefficient(i) => format!("block.{}", method.coefficients[i]),
            Node::Input(i) => format!("old_{}", buffers[i]),
            Node::Constant(value) => format!("f32({value:e})"),
            Node::Max(a, b) => format!("max({}, {})", at[a], at[b]),
            Node::Sqrt(a) => format!("sqrt({})", at[a]),
            _ => unreachable!("an update is not given the step"),
        });
    lines.extend(bindings.iter().map(|(name, text)| format!("    let {name} = {text};")));
    lines.extend(written.iter().zip(results).map(|(name, new)| format!("    {name}[i] = {new};")));
    lines.join("\n") + "\n}\n"
}
