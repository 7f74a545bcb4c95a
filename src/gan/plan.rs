//! The ring GAN as operations: its tensors, its start, one training step, and its evaluation.

use super::{Config, Loss, ring};
use crate::dynamics::Move;
use crate::error::Result;
use crate::nn::{Executor, LARGEST, Layout, Mlp, Op, View};
use std::ops::Range;

const BATCH: usize = 64;
const GENERATOR: [usize; 5] = [4, 32, 32, 32, 2];
const DISCRIMINATOR: [usize; 5] = [2, 32, 32, 32, 1];
/// The discriminator's rows that hold real data, generated data, and both.
const REAL: Range<usize> = 0..BATCH;
const GENERATED: Range<usize> = BATCH..2 * BATCH;
const BOTH: Range<usize> = 0..2 * BATCH;
/// Training draws two streams for each batch, which for the longest round stay below these.
const START_STREAMS: u32 = 1024;
const EVALUATION_STREAMS: u32 = 1536;

/// Everything that an executor needs to train the ring GAN.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The tensors of one run.
    pub layout: Layout,
    /// The discriminator and the generator.
    pub networks: [Mlp; 2],
    /// Each player's optimizer state.
    pub state: [Vec<View>; 2],
    /// Draws the first weights.
    pub initialise: Vec<Op>,
    /// One round of play.
    pub step: Vec<Op>,
    /// Fills [`samples`](Self::samples) and [`logits`](Self::logits), and changes no player.
    pub evaluate: Vec<Op>,
    /// The samples that are scored.
    pub samples: View,
    /// The discriminator's outputs on a batch of real data, and then on a generated one.
    pub logits: View,
    centres: View,
    loss: Loss,
}

impl Plan {
    /// The operations for `config`.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if the order does not fit two players.
    pub fn new(config: &Config) -> Result<Self> {
        let mut layout = Layout::default();
        let discriminator = Mlp::new(&mut layout, &DISCRIMINATOR, 2 * BATCH);
        let mut generator = Mlp::new(&mut layout, &GENERATOR, BATCH);
        // The generator's output is the second half of the discriminator's input.
        let last = generator.depth();
        generator.values[last] = discriminator.values[0].rows(GENERATED);
        generator.slopes[last] = discriminator.slopes[0].rows(GENERATED);
        let networks = [discriminator, generator];
        let state = [0, 1].map(|player| {
            let buffers = config.specs()[player].method().state;
            buffers.iter().map(|_| layout.add(1, networks[player].params.size())).collect()
        });
        let [discriminator, generator] = &networks;
        let mut plan = Self {
            initialise: discriminator
                .initialise(START_STREAMS)
                .chain(generator.initialise(START_STREAMS + discriminator.depth() as u32))
                .collect(),
            step: Vec::new(),
            evaluate: Vec::new(),
            samples: layout.add(ring::SAMPLES, 2),
            logits: discriminator.values[discriminator.depth()],
            centres: layout.add(ring::MODES, 2),
            loss: config.loss,
            layout,
            networks,
            state,
        };
        plan.step = plan.round(config)?;
        plan.evaluate = plan.evaluation();
        Ok(plan)
    }

    /// Gives each of the executor's `runs` runs the data's centres, which come before all else.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if the device fails.
    pub fn load_data(&self, executor: &mut dyn Executor, runs: usize) -> Result<()> {
        let centres = ring::centres().map(|centre| centre.map(|x| x as f32));
        executor.write(self.centres.tensor, &centres.as_flattened().repeat(runs))
    }

    /// A player's parameters and then its state: all that it carries from step to step.
    pub fn carried(&self, player: usize) -> Vec<View> {
        std::iter::once(self.networks[player].params).chain(self.state[player].clone()).collect()
    }

    /// Draws a batch of real data and of noise, and computes its [`logits`](Self::logits).
    pub fn forward(&self, stream: u32) -> Vec<Op> {
        let mut ops = vec![self.real_batch(stream + 1)];
        ops.extend(self.generate(stream, BATCH).chain(self.networks[0].forward(BOTH)));
        ops
    }

    /// After a forward pass, the gradient of a player's loss with respect to its parameters.
    pub fn backward(&self, player: usize) -> Vec<Op> {
        let [discriminator, generator] = &self.networks;
        let [on_real, on_generated, of_generator] = self.loss.terms();
        let slopes = discriminator.slopes[discriminator.depth()];
        let slope = |term: super::loss::Term, rows: Range<usize>| {
            term.slope(self.logits.rows(rows.clone()), slopes.rows(rows))
        };
        if player == 0 {
            let slopes = [slope(on_real, REAL), slope(on_generated, GENERATED)];
            slopes.into_iter().chain(discriminator.backward(BOTH)).collect()
        } else {
            let through = discriminator.backward_to_input(GENERATED);
            let slope = std::iter::once(slope(of_generator, GENERATED));
            slope.chain(through).chain(generator.backward(0..BATCH)).collect()
        }
    }

    fn real_batch(&self, stream: u32) -> Op {
        let out = self.networks[0].values[0].rows(REAL);
        Op::Draw { out, stream, spread: ring::SIGMA as f32, table: Some(self.centres) }
    }

    fn generate(&self, stream: u32, rows: usize) -> impl Iterator<Item = Op> {
        let generator = &self.networks[1];
        let noise =
            Op::Draw { out: generator.values[0].rows(0..rows), stream, spread: 1.0, table: None };
        std::iter::once(noise).chain(generator.forward(0..rows))
    }

    /// The discriminator draws a new batch for each of its gradients. The generator's first
    /// gradient after that reuses the batch's noise and its own forward pass.
    fn round(&mut self, config: &Config) -> Result<Vec<Op>> {
        let (mut ops, mut streams) = (Vec::new(), (0..).step_by(2));
        let mut stream = || streams.next().unwrap_or_default();
        let (mut samples_are_current, mut logits_are_current) = (false, false);
        let mut saved: Vec<[View; 2]> = Vec::new();
        for action in config.order.moves(2)? {
            match action {
                Move::Gradient(players) => {
                    for player in players {
                        if player == 0 {
                            ops.extend(self.forward(stream()));
                        } else if !(samples_are_current && logits_are_current) {
                            if !samples_are_current {
                                ops.extend(self.generate(stream(), BATCH));
                            }
                            ops.extend(self.networks[0].forward(GENERATED));
                        }
                        (samples_are_current, logits_are_current) = (true, true);
                        ops.extend(self.backward(player));
                    }
                }
                Move::Update { player, nth, of } => {
                    ops.extend(self.update(config, player, nth, of));
                    samples_are_current &= player == 0;
                    logits_are_current = false;
                }
                Move::Save => {
                    let live = [self.carried(0), self.carried(1)].concat().into_iter();
                    saved = live.map(|live| [live, self.layout.add(1, live.size())]).collect();
                    ops.extend(saved.iter().map(|&[input, out]| Op::Copy { input, out }));
                }
                Move::Restore => {
                    ops.extend(saved.iter().map(|&[out, input]| Op::Copy { input, out }))
                }
            }
        }
        Ok(ops)
    }

    fn update(&self, config: &Config, player: usize, nth: u32, of: u32) -> Vec<Op> {
        let (spec, carried) = (config.specs()[player].clone(), self.carried(player));
        let mut buffers: Vec<_> = carried.iter().map(|view| view.tensor).collect();
        buffers.insert(1, self.networks[player].grads.tensor);
        let squares = std::iter::once(false).chain(spec.method().state.iter().map(|s| s.is_square));
        let watches = carried.into_iter().zip(squares).map(|(input, is_square)| Op::Watch {
            input,
            limit: if is_square { LARGEST * LARGEST } else { LARGEST },
        });
        std::iter::once(Op::Update { spec, buffers, nth, of }).chain(watches).collect()
    }

    fn evaluation(&self) -> Vec<Op> {
        let generated = self.networks[0].values[0].rows(GENERATED);
        let mut ops = Vec::new();
        for (first, stream) in (0..ring::SAMPLES).step_by(BATCH).zip(EVALUATION_STREAMS + 2..) {
            let rows = BATCH.min(ring::SAMPLES - first);
            ops.extend(self.generate(stream, rows));
            ops.push(Op::Copy {
                input: generated.rows(0..rows),
                out: self.samples.rows(first..first + rows),
            });
        }
        ops.extend(self.forward(EVALUATION_STREAMS));
        ops
    }
}
