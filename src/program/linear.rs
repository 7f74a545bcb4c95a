//! A rule as a linear map, read from its graph.

use super::{Graph, Method, Node};
use crate::error::{Result, ensure};
use crate::scalar::Scalar;

/// One element's update as a matrix. Its rows give the new parameter and then each new buffer; its
/// columns weigh the parameter, the gradient and then each buffer.
pub type Weights<T> = Vec<Vec<T>>;

/// The weights of a linear `update` with `buffers` buffers, from its value at each unit vector.
pub(super) fn weights<T, E>(
    buffers: usize,
    update: impl FnMut(Vec<f64>) -> Result<Vec<T>, E>,
) -> Result<Weights<T>, E> {
    let unit = |column| (0..2 + buffers).map(|input| f64::from(input == column)).collect();
    let mut rows: Weights<T> = (0..=buffers).map(|_| Vec::new()).collect();
    for column in (0..2 + buffers).map(unit).map(update) {
        rows.iter_mut().zip(column?).for_each(|(row, weight)| row.push(weight));
    }
    Ok(rows)
}

/// A rule at late steps, as a linear map.
///
/// An adaptive rule has no such map: its divisor follows the gradients, down to `eps` as they
/// vanish. Here that divisor is frozen at a stated number, and the buffers of squares are left out.
#[derive(Clone, Debug)]
pub struct Linearised {
    host: Graph,
    update: Graph,
    /// Whether a divisor was frozen.
    pub is_frozen: bool,
}

impl Linearised {
    /// `method`, with `scaling` in place of each divisor that depends on the gradients.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if the rule is not linear even then.
    pub fn new(method: &Method, scaling: f64) -> Result<Self> {
        let graph = method.graph();
        let signed = |buffer: &usize| !method.state[*buffer].is_square;
        let kept: Vec<_> = (0..method.state.len()).filter(signed).collect();
        // Two nodes go in front: the frozen divisor, and a value that spoils whatever still uses a square.
        let mut nodes = vec![Node::Constant(scaling), Node::Constant(f64::NAN)];
        let (mut varies, mut is_frozen) = (vec![false; 2], false);
        for node in graph.nodes.iter().map(|node| node.map(|operand| operand + 2)) {
            varies
                .push(matches!(node, Node::Input(_)) || node.operands().iter().any(|&a| varies[a]));
            nodes.push(match node {
                Node::Div(a, b) if varies[b] => {
                    is_frozen = true;
                    Node::Div(a, 0)
                }
                Node::Input(input) if input >= 2 => {
                    let place = kept.iter().position(|&buffer| buffer == input - 2);
                    place.map_or(Node::Neg(1), |place| Node::Input(2 + place))
                }
                other => other,
            });
        }
        let outputs = std::iter::once(0).chain(kept.iter().map(|buffer| 1 + buffer));
        let update =
            Graph { nodes, outputs: outputs.map(|output| graph.outputs[output] + 2).collect() };
        ensure!(
            update.is_linear(),
            Input,
            "`{}` is not linear in the gradient even with its scaling frozen, so no radius describes \
             it; use `simulate` to run it",
            method.name
        );
        Ok(Self { host: method.coefficient_graph(), update, is_frozen })
    }

    /// The number of buffers that it keeps.
    pub fn buffers(&self) -> usize {
        self.update.outputs.len() - 1
    }

    /// Its weights, from the real and then the imaginary part of each key.
    ///
    /// # Panics
    /// If there are fewer parts than the rule's keys have.
    pub fn weights<S: Scalar>(&self, parts: &[S]) -> Weights<S> {
        let coefficients = self.host.evaluate(&[], parts);
        let Ok(weights) = weights(self.buffers(), |unit| {
            let inputs: Vec<_> = unit.into_iter().map(S::constant).collect();
            Ok::<_, std::convert::Infallible>(self.update.evaluate(&coefficients, &inputs))
        });
        weights
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::{METHODS, Spec};

    fn read(spec: &str, scaling: f64) -> (bool, Weights<f64>) {
        let spec: Spec = spec.parse().unwrap();
        let rule = Linearised::new(spec.method(), scaling).unwrap();
        (rule.is_frozen, rule.weights(spec.parts()))
    }

    #[test]
    fn weights_by_hand() {
        let momentum = vec![vec![1.0, -0.5, 0.125], vec![0.0, 1.0, -0.25]];
        assert_eq!(read("momentum:lr=0.5,beta=-0.25", 9.0), (false, momentum));
        let adam = vec![vec![1.0, -0.1875, -0.0625], vec![0.0, 0.75, 0.25]];
        assert_eq!(read("adam:lr=0.5,beta1=0.25,amsgrad=true", 2.0), (true, adam));
    }

    #[test]
    fn only_the_adaptive_rules_are_frozen() {
        for method in METHODS {
            let is_frozen = Linearised::new(method, 1.0).unwrap().is_frozen;
            assert_eq!(is_frozen, !method.graph().is_linear(), "{}", method.name);
        }
    }
}
