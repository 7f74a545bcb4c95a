use super::*;
use crate::dynamics::Play;
use crate::formats::Images;
use crate::games::Game;
use crate::gan::{Data, Recipe};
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

/// BigGAN on images whose pixels all equal their label, which is 0, 1 or 2 in shares of 1, 1 and 2.
fn labelled() -> (Plan, Cpu<f64>) {
    let labels = vec![0, 2, 1, 2];
    let pixels = labels.iter().flat_map(|&label| [label as u8; 20]).collect();
    let images = Images { shape: [1, 5, 4], pixels, labels: Some(labels), classes: Vec::new() };
    let base = Recipe::of(Model::Biggan).config(Data::new(images).unwrap());
    let plan =
        Plan::new(&Config { width: 4, batch: 8, loss: Loss::NonSaturating, ..base }).unwrap();
    let cpu = started(&plan);
    (plan, cpu)
}

#[test]
fn an_image_comes_with_its_own_label_and_generated_labels_have_the_datas_shares() {
    let ((plan, mut cpu), mut counts) = (labelled(), [0.0_f64; 3]);
    let [discriminator, generator] = &plan.networks;
    for step in 0..200 {
        cpu.run(&plan.forward(0), step..step + 1).unwrap();
        for row in plan.real() {
            let byte =
                (127.5 * (cpu.values(0, discriminator.input.rows(row..row + 1))[19] + 1.0)).round();
            assert_eq!(cpu.values(0, discriminator.labels.rows(row..row + 1))[byte as usize], 1.0);
        }
        let generated = cpu.values(0, generator.labels).iter().enumerate();
        generated.for_each(|(i, value)| counts[i % 3] += value);
    }
    // Five standard errors of 1,600 draws are at most 100.
    assert!(
        counts.iter().zip([400.0, 400.0, 800.0]).all(|(found, mean)| (found - mean).abs() <= 100.0)
    );
}

#[test]
fn each_players_gradient_is_that_of_its_loss_on_images() {
    let (plan, mut cpu) = labelled();
    cpu.run(&plan.step, 1..3).unwrap();
    for (player, network) in plan.networks.iter().enumerate() {
        cpu.run(&[plan.forward(0), plan.backward(player)].concat(), 3..4).unwrap();
        let grads = cpu.values(0, network.grads).to_vec();
        let length = grads.iter().map(|x| x * x).sum::<f64>().sqrt();
        // Along the gradient, the loss rises by the gradient's length.
        let [above, centre, below] = [1e-7, 0.0, -1e-7].map(|distance| {
            let mut cpu = cpu.clone();
            let each = cpu.values(0, network.params).iter_mut().zip(&grads);
            each.for_each(|(x, grad)| *x += distance * grad / length);
            cpu.run(&plan.forward(0), 3..4).unwrap();
            let (real, generated) = cpu.values(0, plan.logits).split_at(8);
            plan.loss.values(real, generated)[player] / 1e-7
        });
        // It lies between the one-sided differences, but for under 1e4 roundings of values near 1.
        let allowed = (above - 2.0 * centre + below).abs() / 2.0 + 1e4 * f64::EPSILON / 1e-7;
        assert!((length - (above - below) / 2.0).abs() <= allowed && allowed < 1e-3 * length);
    }
}

#[test]
fn the_average_follows_the_generator_then_is_its_mean_and_then_forgets() {
    let (plan, mut cpu) = labelled();
    let [live, averaged] = [&plan.networks[1], plan.averaged.as_ref().unwrap()].map(|n| n.params);
    let mut after = |step: u32, value: f64| {
        cpu.values(0, live).fill(value);
        cpu.run(&plan.step[plan.step.len() - 1..], step..step + 1).unwrap();
        cpu.values(0, averaged)[0]
    };
    let found = [(999, 7.0), (1000, 2.0), (1001, 4.0), (1002, 9.0), (50_000, 10_005.0)];
    assert_eq!(found.map(|(step, value)| after(step, value)), [7.0, 2.0, 3.0, 5.0, 6.0]);
}
