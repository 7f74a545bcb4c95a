//! Printing a rule's graph as a WGSL kernel, laid out like those in `shaders/`.

use super::{Method, Node};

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

    let graph = method.graph();
    let mut uses = vec![0; graph.nodes.len()];
    for operand in graph.nodes.iter().flat_map(|&node| operands(node)).chain(graph.outputs.clone())
    {
        uses[operand] += 1;
    }
    let written: Vec<&String> = buffers.iter().filter(|&name| name != "grads").collect();
    let results = graph.fold(|node, at: &[String]| {
        let text = match node {
            Node::Coefficient(i) => return format!("block.{}", method.coefficients[i]),
            Node::Input(i) => return format!("old_{}", buffers[i]),
            Node::Constant(value) => return format!("f32({value:e})"),
            Node::Add(a, b) => format!("({} + {})", at[a], at[b]),
            Node::Sub(a, b) => format!("({} - {})", at[a], at[b]),
            Node::Mul(a, b) => format!("({} * {})", at[a], at[b]),
            Node::Div(a, b) => format!("({} / {})", at[a], at[b]),
            Node::Max(a, b) => format!("max({}, {})", at[a], at[b]),
            Node::Neg(a) => format!("(-{})", at[a]),
            Node::Sqrt(a) => format!("sqrt({})", at[a]),
        };
        let name = match graph.outputs.iter().position(|&output| output == at.len()) {
            Some(output) => format!("new_{}", written[output]),
            None if uses[at.len()] > 1 => format!("common_{}", at.len()),
            None => return text,
        };
        lines.push(format!("    let {name} = {text};"));
        name
    });
    lines.extend(written.iter().zip(results).map(|(name, new)| format!("    {name}[i] = {new};")));
    lines.join("\n") + "\n}\n"
}

fn operands(node: Node) -> Vec<usize> {
    match node {
        Node::Coefficient(_) | Node::Input(_) | Node::Constant(_) => vec![],
        Node::Neg(a) | Node::Sqrt(a) => vec![a],
        Node::Add(a, b) | Node::Sub(a, b) | Node::Mul(a, b) | Node::Div(a, b) | Node::Max(a, b) => {
            vec![a, b]
        }
    }
}
