//! Printing rules as Coq definitions over the reals.

use super::{Method, Node, print};
use num_rational::BigRational;

const PREAMBLE: &str = "\
(* Generated from the Rust rules. Do not edit; to regenerate it, run
   UNSPIRAL_REGENERATE=1 cargo test --test generated

   Each definition is one element's step number t, which counts from 1. It takes the keys, t, the
   parameter, the gradient and the state, and returns the new parameter and the new state. The
   names that start with host_ are the coefficients that the host computes. *)

From Coq Require Import Reals.
Local Open Scope R_scope.

Definition first (t : nat) : R := if Nat.eqb t 1 then 1 else 0.
Definition correction (decay : R) (t : nat) : R := 1 - decay ^ t.
";

/// A Coq file that defines the step of each of `methods`.
pub fn coq<'a>(methods: impl IntoIterator<Item = &'a Method>) -> String {
    methods.into_iter().fold(PREAMBLE.to_owned(), |file, method| file + "\n" + &definition(method))
}

fn definition(method: &Method) -> String {
    let identifier = |name: &str| name.replace(['.', '-'], "_");
    // A real key has no imaginary part to name.
    let parts = method.keys.iter().flat_map(|key| match key.domain.is_complex() {
        true => [Some(format!("{}_re", key.name)), Some(format!("{}_im", key.name))],
        false => [Some(key.name.to_owned()), None],
    });
    let parts: Vec<_> = parts.collect();
    let keys: Vec<_> = parts.iter().flatten().cloned().collect();
    let buffers: Vec<_> = method.buffers().into_iter().map(identifier).collect();

    let names: Vec<_> = method.coefficients.iter().map(|name| format!("host_{name}")).collect();
    let (mut bindings, coefficients) = print::bindings(
        &method.coefficient_graph(),
        &names,
        "host_common",
        |node, at| match node {
            Node::Input(i) => parts[i].clone().unwrap_or_else(|| "0".into()),
            other => spell(other, at),
        },
    );
    let written = buffers.iter().filter(|&name| name != "grads");
    let names: Vec<_> = written.map(|name| format!("new_{name}")).collect();
    let (update, results) =
        print::bindings(&method.graph(), &names, "common", |node, at| match node {
            Node::Coefficient(i) => coefficients[i].clone(),
            Node::Input(i) => buffers[i].clone(),
            other => spell(other, at),
        });
    bindings.extend(update);

    let lets: String =
        bindings.iter().map(|(name, text)| format!("  let {name} := {text} in\n")).collect();
    format!(
        "Definition {}_step ({} : R) (t : nat)\n    ({} : R) : {} :=\n{lets}  ({}).\n",
        identifier(&method.label()),
        keys.join(" "),
        buffers.join(" "),
        vec!["R"; results.len()].join(" * "),
        results.join(", ")
    )
}

fn spell(node: Node, at: &[String]) -> String {
    match node {
        Node::Constant(value) => match BigRational::from_float(value) {
            Some(exact) if exact.is_integer() && value >= 0.0 => exact.to_string(),
            Some(exact) => format!("({exact})"),
            // No real number is meant, so the file must not compile.
            None => "not_finite".into(),
        },
        Node::Max(a, b) => format!("(Rmax {} {})", at[a], at[b]),
        Node::Sqrt(a) => format!("(sqrt {})", at[a]),
        Node::First => "(first t)".into(),
        Node::Correction(a) => format!("(correction {} t)", at[a]),
        _ => unreachable!("the caller spells operators and inputs"),
    }
}
