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
            cpu.values(0, plan.networks[0].input.rows(plan.real())).iter().map(|&x| x as f32),
        );
        noise.extend_from_slice(cpu.values(0, plan.networks[1].input));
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
