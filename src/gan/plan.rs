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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dynamics::Play;
    use crate::games::Game;
    use crate::nn::Cpu;
    use std::cell::RefCell;

    fn started(plan: &Plan) -> Cpu<f64> {
        let mut cpu = Cpu::new(&plan.layout, &[7]);
        plan.load_data(&mut cpu, 1).unwrap();
        cpu.run(&plan.initialise, 0..1).unwrap();
        cpu
    }

    fn point(plan: &Plan, cpu: &mut Cpu<f64>) -> Vec<f64> {
        plan.networks.iter().flat_map(|network| cpu.values(0, network.params).to_vec()).collect()
    }

    /// The GAN as a game that reuses nothing. Each gradient takes the next step and stream.
    struct Plain<'a> {
        plan: &'a Plan,
        players: [usize; 2],
        batches: RefCell<std::vec::IntoIter<(u32, u32)>>,
    }

    impl Game for Plain<'_> {
        fn players(&self) -> &[usize] {
            &self.players
        }

        fn gradient(&self, point: &[f64], gradient: &mut [f64]) {
            let (plan, mut cpu) = (self.plan, started(self.plan));
            let (step, stream) = self.batches.borrow_mut().next().unwrap();
            let (first, second) = point.split_at(self.players[0]);
            cpu.values(0, plan.networks[0].params).copy_from_slice(first);
            cpu.values(0, plan.networks[1].params).copy_from_slice(second);
            let ops = [plan.forward(stream), plan.backward(0), plan.backward(1)].concat();
            cpu.run(&ops, step..step + 1).unwrap();
            let grads = plan.networks.each_ref().map(|own| cpu.values(0, own.grads).to_vec());
            gradient.copy_from_slice(&grads.concat());
        }
    }

    /// How far three steps under `order` end from the analytic loop's under `played`.
    fn gap(order: &str, played: &str, streams: &[u32]) -> f64 {
        let specs = ["momentum:lr=0.01,beta=-0.5", "complex-momentum:lr=0.02,beta=0.5i"];
        let [discriminator, generator] = specs.map(|spec| spec.parse::<crate::Spec>().unwrap());
        let specs = [discriminator.clone(), generator.clone()];
        let config =
            Config { discriminator, generator, order: order.parse().unwrap(), ..Config::default() };
        let plan = Plan::new(&config).unwrap();
        let mut cpu = started(&plan);
        let batches = (1..4).flat_map(|step| streams.iter().map(move |&stream| (step, stream)));
        let game = Plain {
            plan: &plan,
            players: plan.networks.each_ref().map(|network| network.params.size()),
            batches: RefCell::new(batches.collect::<Vec<_>>().into_iter()),
        };
        let mut play =
            Play::new(&game, &specs, &played.parse().unwrap(), &point(&plan, &mut cpu)).unwrap();
        (1..4).for_each(|_| play.round().unwrap());
        cpu.run(&plan.step, 1..4).unwrap();
        let each = point(&plan, &mut cpu).into_iter().zip(play.point());
        crate::scalar::largest(each.map(|(a, b)| (a - b).abs()))
    }

    #[test]
    fn every_order_is_played_as_the_analytic_loop_plays_it() {
        // The two differ at most in the order of sums: 16 layers of 128 terms below 1, three times.
        let allowed = 3.0 * 16.0 * 128.0 * f64::EPSILON;
        for (order, streams) in [
            ("simultaneous", &[0][..]),
            ("alternating", &[0, 0]),
            ("alternating:2,2", &[0, 2, 2, 4]),
            ("extragradient", &[0, 2]),
        ] {
            assert!(gap(order, order, streams) <= allowed, "{order}");
        }
        assert!(gap("alternating", "simultaneous", &[0]) > allowed);
    }

    #[test]
    fn the_data_and_the_noise_have_their_distributions() {
        let plan = Plan::new(&Config::default()).unwrap();
        let (mut cpu, mut data, mut noise) = (started(&plan), Vec::new(), Vec::new());
        for step in 0..500 {
            cpu.run(&plan.forward(0), step..step + 1).unwrap();
            data.extend(
                cpu.values(0, plan.networks[0].values[0].rows(REAL)).iter().map(|&x| x as f32),
            );
            noise.extend_from_slice(cpu.values(0, plan.networks[1].values[0]));
        }
        // Each estimate is allowed five standard errors.
        let near = |found: f64, mean: f64, variance: f64, count: usize| {
            (found - mean).abs() <= 5.0 * (variance / count as f64).sqrt()
        };
        let (data, inside) = (data.as_chunks().0, 1.0 - (-4.5_f64).exp());
        assert!(near(ring::score(data).1, inside, inside * (1.0 - inside), data.len()));
        for mode in 0..ring::MODES {
            let count = ring::modes(data).filter(|&found| found == Some(mode)).count();
            assert!(near(count as f64 / data.len() as f64, inside / 8.0, 7.0 / 64.0, data.len()));
        }
        for (power, mean, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (4, 3.0, 96.0)] {
            let moment = noise.iter().map(|x| x.powi(power)).sum::<f64>() / noise.len() as f64;
            assert!(near(moment, mean, variance, noise.len()), "moment {power} is {moment}");
        }
    }
}
