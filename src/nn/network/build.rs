//! Giving each layer its tensors.

use super::{Blueprint, Fill, Kind, Layer, Linear, Network, Node, Norm, Shape, Start, Weights};
use crate::error::{Error, Result, ensure};
use crate::nn::{Filter, Layout, Tensor, View, Window};

pub(super) struct Builder<'a> {
    pub(super) layout: &'a mut Layout,
    pub(super) blueprint: &'a Blueprint,
    pub(super) examples: usize,
    pub(super) vectors: Tensor,
    params: Tensor,
    slots: Vec<(View, Fill)>,
    spectral: Vec<Weights>,
}

pub(super) fn network(
    layout: &mut Layout,
    blueprint: &Blueprint,
    examples: usize,
) -> Result<Network> {
    ensure!(examples * blueprint.input.size() > 0, Input, "a network's input is empty; size it");
    let [params, grads, vectors] = [(); 3].map(|()| layout.add(0, 0).tensor);
    let input = layout.add(examples, blueprint.input.size());
    let (slots, spectral) = (Vec::new(), Vec::new());
    let mut builder = Builder { layout, blueprint, examples, vectors, params, slots, spectral };
    let (nodes, output, shape) = builder.chain(&blueprint.layers, input, blueprint.input)?;
    let Builder { slots, spectral, .. } = builder;
    let first = nodes.iter().find(|node| node.slopes.size() > 0);
    let input_slopes =
        first.ok_or_else(|| Error::Input("a network has no layer; give it one".into()))?.slopes;
    let params = layout.whole(params);
    Ok(Network {
        params,
        grads: layout.extend(grads, 1, params.size()),
        vectors: layout.whole(vectors),
        input,
        labels: layout.add(examples, blueprint.classes),
        output,
        output_slopes: layout.add(examples, shape.size()),
        input_slopes,
        shape,
        nodes,
        slots,
        spectral,
    })
}

impl Builder<'_> {
    /// The nodes of `layers`, and their output with its shape.
    fn chain(
        &mut self,
        layers: &[Layer],
        mut input: View,
        mut shape: Shape,
    ) -> Result<(Vec<Node>, View, Shape)> {
        let mut nodes: Vec<Node> = Vec::new();
        for (i, layer) in layers.iter().enumerate() {
            let slots = self.slots.len();
            let (kind, next) = self.kind(layer, input, shape)?;
            ensure!(next.size() > 0, Input, "{layer:?} has no output; give it some");
            let Some(mut kind) = kind else {
                shape = next;
                continue;
            };
            let (mut writes, mut pulls) = (true, true);
            match (nodes.last_mut().map(|node| &mut node.kind), &mut kind) {
                (before, Kind::Relu { leak, forward, backward }) => {
                    if let Some(Kind::Linear(linear)) = before {
                        (linear.relu, *forward) = (Some(*leak), false);
                    }
                    let after = layers[i + 1..].iter().find(|l| !matches!(l, Layer::Reshape(_)));
                    *backward = !matches!(
                        after,
                        Some(Layer::Dense(_) | Layer::Convolution(..) | Layer::Transposed(..))
                    );
                    (writes, pulls) = (*forward, *backward);
                }
                (Some(Kind::Relu { leak, .. }), Kind::Linear(linear)) => linear.gate = Some(*leak),
                _ => {}
            }
            let output = if writes { self.layout.add(self.examples, next.size()) } else { input };
            let slopes = self.layout.add(self.examples, if pulls { shape.size() } else { 0 });
            let channels = match layer {
                Layer::Dense(_) | Layer::Projection => [shape.size(), next.size()],
                _ => [shape.channels, next.channels],
            };
            let learns = self.slots.len() > slots;
            nodes.push(Node { kind, input, output, slopes, channels, learns });
            (input, shape) = (output, next);
        }
        Ok((nodes, input, shape))
    }

    /// What `layer` does to an `input` of `shape`, if anything, and the shape that it gives.
    fn kind(&mut self, layer: &Layer, input: View, shape: Shape) -> Result<(Option<Kind>, Shape)> {
        let misfit = || Error::Input(format!("{layer:?} does not fit {shape:?}; change one"));
        let require = |fits: bool| fits.then_some(()).ok_or_else(misfit);
        let shrink = |filter: Filter| filter.over(shape.sides()).ok_or_else(misfit);
        let grow = |filter: Filter, to: [usize; 2]| {
            filter.over(to).filter(|window| window.small == shape.sides()).ok_or_else(misfit)
        };
        let pooled = |kind: fn(Window, f64) -> Kind, filter, scale| {
            shrink(filter).map(|w| (kind(w, scale), Shape::image(w.small, shape.channels)))
        };
        let (examples, classes) = (self.examples, self.blueprint.classes);
        let (kind, next) = match *layer {
            Layer::Dense(outputs) => {
                (self.linear(None, [shape.size(), outputs], outputs), Shape::flat(outputs))
            }
            Layer::Convolution(channels, filter) => {
                let window = shrink(filter)?;
                let size = [window.taps() * shape.channels, channels];
                let kind = self.linear(Some((window, false)), size, channels);
                (kind, Shape::image(window.small, channels))
            }
            Layer::Transposed(to, filter) => {
                let window = grow(filter, to.sides())?;
                let size = [window.taps() * to.channels, shape.channels];
                (self.linear(Some((window, true)), size, to.channels), to)
            }
            Layer::Relu(leak) => {
                require((0.0..=1.0).contains(&leak))?;
                (Kind::Relu { leak, forward: true, backward: true }, shape)
            }
            Layer::Tanh => (Kind::Tanh { squares: self.layout.add(examples, shape.size()) }, shape),
            Layer::Reshape(to) => return require(to.size() == shape.size()).map(|()| (None, to)),
            Layer::Upsample(to) => {
                (Kind::Upsample(grow(Filter::halving(to), to)?), Shape::image(to, shape.channels))
            }
            Layer::SumPool(filter) => pooled(Kind::Pool, filter, 1.0)?,
            Layer::AveragePool(filter) => {
                pooled(Kind::Pool, filter, 1.0 / (filter.size[0] * filter.size[1]) as f64)?
            }
            Layer::MaxPool(filter) => pooled(|window, _| Kind::MaxPool(window), filter, 1.0)?,
            Layer::BatchNorm => (Kind::Norm(Norm::new(self, shape, false)), shape),
            Layer::ConditionalBatchNorm => {
                require(classes > 0)?;
                (Kind::Norm(Norm::new(self, shape, true)), shape)
            }
            Layer::Projection => {
                require(classes > 0)?;
                let table = self.weights([classes, shape.size()]);
                let [embedded, embedded_slopes] =
                    [(); 2].map(|()| self.layout.add(examples, shape.size()));
                (Kind::Projection { table, embedded, embedded_slopes }, Shape::flat(1))
            }
            Layer::Residual(ref main, ref shortcut) => {
                let (main, first, next) = self.chain(main, input, shape)?;
                let (shortcut, second, other) = self.chain(shortcut, input, shape)?;
                require(next == other)?;
                (Kind::Residual([(main, first), (shortcut, second)]), next)
            }
        };
        Ok((Some(kind), next))
    }

    fn linear(&mut self, window: Option<(Window, bool)>, size: [usize; 2], biases: usize) -> Kind {
        let weights = self.weights(size);
        let fill = match self.fill(size[0]) {
            uniform @ Fill::Uniform(_) => uniform,
            _ => Fill::Constant(0.0),
        };
        let biases = self.slot([1, biases], fill);
        Kind::Linear(Linear { window, weights, biases, relu: None, gate: None })
    }

    fn weights(&mut self, size: [usize; 2]) -> Weights {
        let slot = self.slot(size, self.fill(size[0]));
        let weights = Weights::new(self, slot);
        self.spectral.extend(self.blueprint.spectral.then(|| weights.clone()));
        weights
    }

    fn fill(&self, inputs: usize) -> Fill {
        match self.blueprint.start {
            Start::He => Fill::Normal((2.0 / inputs as f32).sqrt()),
            Start::Uniform => Fill::Uniform((1.0 / inputs as f32).sqrt()),
            Start::Normal(deviation) => Fill::Normal(deviation),
        }
    }

    /// The next matrix of parameters.
    pub(super) fn slot(&mut self, [rows, columns]: [usize; 2], fill: Fill) -> View {
        let slot = self.layout.extend(self.params, rows, columns);
        self.slots.push((slot, fill));
        slot
    }
}
