//! Each rule against its equations, which are typed here apart from its code.

use super::proof::{Proof, proved};
use crate::error::{Error, Result};
use crate::program::{Domain, ExactRule, Method, Node};
use crate::suite::check::Evidence;
use crate::suite::property::rejection;

/// One step from the parameter x, the gradient g and the state, as definitions. The last of them
/// are the new values, in the order of the rule's outputs.
///
/// `first` is 1 at t = 1 and 0 afterwards, and a flag is 1 or 0. `c1` is `1 - beta1^t`, and `r` is
/// the positive root of `1 - beta2^t`.
fn equations(label: &str) -> Option<String> {
    const COMPLEX: &str = "re = BETA.re*m.re - BETA.im*m.im - g; im = BETA.re*m.im + BETA.im*m.re";
    let (name, peak) = label
        .strip_suffix("-amsgrad")
        .map_or((label, "top = v"), |name| (name, "v.max = max(v.max, v); top = v.max"));
    let adam = format!(
        "m = beta1*m + (1 - beta1)*g; v = beta2*v + (1 - beta2)*g^2; {peak};
        ahead = beta1*m/(1 - beta1*(1 - c1)) + (1 - beta1)*g/c1;
        d = (nesterov*ahead + (1 - nesterov)*m/c1)/(sqrt(top/r^2 + eps_root) + eps)"
    );
    let optimism = "before = first*d + (1 - first)*previous; x = x - lr*(d + optimism*(d - before)); previous = d";
    Some(match name {
        "sgd" => "x = x - lr*(g + weight_decay*x)".into(),
        "momentum" => {
            "g = g + weight_decay*x; m = beta*m + first*g + (1 - first)*(1 - dampening)*g;
            x = x - lr*(nesterov*(g + beta*m) + (1 - nesterov)*m)"
                .into()
        }
        "complex-momentum" => {
            COMPLEX.replace("BETA", "beta") + "; m.re = re; m.im = im; x = x + lr.re*re - lr.im*im"
        }
        "complex-adam" => {
            COMPLEX.replace("BETA", "beta1")
                + "; m.re = re; m.im = im; v = beta2*v + (1 - beta2)*g^2; x = x + lr*re/(sqrt(v/r^2) + eps)"
        }
        "adam" => format!("g = g + weight_decay*x; {adam}; x = x - lr*d"),
        "adamw" => format!("{adam}; x = x*(1 - lr*weight_decay) - lr*d"),
        "rmsprop" => "v = beta2*v + (1 - beta2)*g^2; x = x - lr*g/(sqrt(v) + eps)".into(),
        "optimistic" => format!("d = g; {optimism}"),
        "optimistic-adam" => format!("g = g + weight_decay*x; {adam}; {optimism}"),
        _ => return None,
    })
}

fn meets(rule: &ExactRule, equations: &str) -> Result<()> {
    let proof = Proof::default();
    proof.assume_positive("r")?;
    let mut names = rule.method.buffers();
    names.splice(..2, ["x", "g"]);
    let inputs = names.join(",");
    names.remove(1);
    let results: Vec<_> = names.iter().map(|name| format!("new.{name}")).collect();
    proof.step(rule, "beta1 = c1; beta2 = r^2", &inputs, &results.join(","))?;
    proof.define(equations)?;
    names.iter().rev().try_for_each(|name| proof.show(&format!("new.{name} = {name}")))
}

/// Also flips each sum and difference in the rule's code, and requires the proof to fail.
pub(super) fn check(method: &'static Method) -> Result<Evidence> {
    let label = method.label();
    let equations = equations(&label)
        .ok_or_else(|| Error::Undecided(format!("add the equations of `{label}`")))?;
    let mut rule = ExactRule::new(method)?;
    method.keys.iter().try_for_each(|key| rule.free(key.name))?;
    let broken =
        |error: Error| error.within(&format!("the rule `{label}` does not follow its equations"));
    meets(&rule, &equations).map_err(broken)?;

    let mut flips = 0;
    for in_host in [false, true] {
        for position in 0..if in_host { &rule.host } else { &rule.update }.nodes.len() {
            let mut mutant = rule.clone();
            let node =
                &mut if in_host { &mut mutant.host } else { &mut mutant.update }.nodes[position];
            *node = match *node {
                Node::Add(a, b) => Node::Sub(a, b),
                Node::Sub(a, b) => Node::Add(a, b),
                _ => continue,
            };
            rejection("a flipped sign", meets(&mutant, &equations))?;
            flips += 1;
        }
    }
    let flags =
        if method.keys.iter().any(|key| key.domain == Domain::Flag) { " and flags" } else { "" };
    proved(format!("it follows its equations for all keys{flags}; {flips} flipped signs fail"))
}
