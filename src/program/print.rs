//! What the WGSL and Coq printers share: a graph as a list of named expressions.

use super::{Graph, Node};

/// The bindings, each a name and its expression, and then the text of each output.
///
/// Outputs are bound to `names`, and a node that is used twice gets one from `common`. `spell`
/// gives the text of every node but the four operators and negation, from the earlier texts.
pub(super) fn bindings(
    graph: &Graph,
    names: &[String],
    common: &str,
    spell: impl Fn(Node, &[String]) -> String,
) -> (Vec<(String, String)>, Vec<String>) {
    let mut uses = vec![0; graph.nodes.len()];
    graph.nodes.iter().flat_map(|node| node.operands()).for_each(|operand| uses[operand] += 1);
    let mut bindings = Vec::new();
    let results = graph.fold(|node, at: &[String]| {
        let text = match node {
            Node::Add(a, b) => format!("({} + {})", at[a], at[b]),
            Node::Sub(a, b) => format!("({} - {})", at[a], at[b]),
            Node::Mul(a, b) => format!("({} * {})", at[a], at[b]),
            Node::Div(a, b) => format!("({} / {})", at[a], at[b]),
            Node::Neg(a) => format!("(- {})", at[a]),
            other => spell(other, at),
        };
        let name = match graph.outputs.iter().position(|&output| output == at.len()) {
            _ if node.operands().is_empty() => return text,
            Some(output) => names[output].clone(),
            None if uses[at.len()] > 1 => format!("{common}_{}", bindings.len()),
            None => return text,
        };
        // An expression that starts with a parenthesis is wholly inside it.
        let bare = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        bindings.push((name.clone(), bare.unwrap_or(&text).to_owned()));
        name
    });
    (bindings, results)
}
