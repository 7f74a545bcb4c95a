//! Products with a GAN's Jacobian, and its leading eigenvalues, against the dense matrix that
//! differences of the gradient give in f64.

use super::cases::images;
use crate::error::{Error, Result, ensure};
use crate::gan::{Config, Data, GameSpectrum, Jacobian, Loss, Model, Plan, Recipe, Trainer};
use crate::gpu::Gpu;
use crate::nn::{Cpu, Executor};
use crate::spectrum::{Arnoldi, Estimate, eigenvalues};
use crate::suite::check::{Evidence, Options};
use crate::suite::property::{mostly_rejected, rejection};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

const BATCHES: u32 = 2;
const COUNT: usize = 6;
/// Half-widths of the difference. A narrower one is tried when a kink lies inside the wider.
const WIDTHS: [f64; 3] = [1e-6, 1e-7, 1e-8];
/// What f32 may cost a product, as a share of the Jacobian's norm. An entry passes through at most
/// 2^8 operations of 2^7 terms, whose roundings add up as a random walk, to 2^7.5 epsilons. Five
/// times that is under 2^10. The differences, in f64, are a hundred times nearer.
const ALLOWED: f64 = 1024.0 * f32::EPSILON as f64;

/// A tiny GAN of each kind of layer and loss, a few steps into training.
fn cases(seed: u64) -> Result<Vec<Trainer>> {
    let pictures = Data::new(images(20, [1, 4, 4]))?;
    let each = [
        (Model::Mlp, Data::RING, 5, Loss::Saturating),
        (Model::Dcgan, pictures.clone(), 1, Loss::NonSaturating),
        (Model::Biggan, pictures, 1, Loss::Hinge),
    ];
    let train = |(model, data, width, loss)| {
        let config = Config { width, batch: 6, loss, seed, ..Recipe::of(model).config(data) };
        let mut trainer = Trainer::new(&config, None)?;
        trainer.advance(5).map(|()| trainer)
    };
    each.into_iter().map(train).collect()
}

/// The joint gradient in f64. It shares the passes with a product, and none of their derivatives.
struct Field {
    plan: Plan,
    cpu: Cpu<f64>,
    point: DVector<f64>,
}

impl Field {
    fn new(trainer: &mut Trainer) -> Result<Self> {
        let (checkpoint, plan) = (trainer.checkpoint()?, trainer.plan().clone());
        let mut cpu = Cpu::<f64>::new(&plan.layout, &[trainer.config().seed]);
        plan.load_data(&mut cpu, 1)?;
        for (name, view) in plan.stored(trainer.config()) {
            cpu.write(view.tensor, checkpoint.tensor(&name).unwrap_or_default())?;
        }
        let point = plan.networks.each_ref().map(|own| cpu.values(0, own.params).to_vec()).concat();
        Ok(Self { plan, cpu, point: point.into() })
    }

    /// The gradient with parameter `i` moved by `offset`.
    fn at(&mut self, i: usize, offset: f64) -> Result<DVector<f64>> {
        let Self { plan, cpu, point } = self;
        let mut moved = point.iter().enumerate().map(|(j, x)| x + offset * f64::from(i == j));
        for network in &plan.networks {
            cpu.values(0, network.params).iter_mut().zip(&mut moved).for_each(|(x, to)| *x = to);
        }
        let ops = [plan.evaluate.clone(), plan.backward(0), plan.backward(1)].concat();
        let mut sum = DVector::zeros(point.len());
        for batch in 0..BATCHES {
            cpu.run(&ops, batch..batch + 1)?;
            let grads = plan.networks.each_ref().map(|own| cpu.values(0, own.grads).to_vec());
            sum += DVector::from(grads.concat());
        }
        Ok(sum / f64::from(BATCHES))
    }

    /// The Jacobian. At a kink the gradient jumps, so the differences on the two sides disagree.
    /// A parameter that lies right on one keeps its column of `found`, and is counted.
    fn dense(&mut self, found: &DMatrix<f64>) -> Result<(DMatrix<f64>, usize)> {
        let (centre, norm) = (self.at(0, 0.0)?, found.norm());
        let (mut dense, mut skipped, all) = (found.clone(), 0, centre.len());
        'columns: for i in 0..all {
            for width in WIDTHS {
                let (above, below) = (self.at(i, width)?, self.at(i, -width)?);
                if (&above + &below - 2.0 * &centre).norm() <= width * ALLOWED * norm {
                    dense.set_column(i, &((above - below) / (2.0 * width)));
                    continue 'columns;
                }
            }
            skipped += 1;
        }
        ensure!(10 * skipped < all, Undecided, "{skipped} of {all} parameters lie on a kink");
        Ok((dense, skipped))
    }
}

/// The matrix that `jacobian` multiplies by.
fn columns(jacobian: &mut Jacobian) -> Result<DMatrix<f64>> {
    let size = jacobian.players().iter().sum();
    let unit = |i: usize| Vec::from_iter((0..size).map(|j| f64::from(i == j)));
    let each = (0..size).map(|i| jacobian.times(&unit(i)).map(DVector::from));
    Ok(DMatrix::from_columns(&each.collect::<Result<Vec<_>>>()?))
}

fn same_matrix(found: &DMatrix<f64>, dense: &DMatrix<f64>) -> Result<()> {
    let share = (found - dense).norm() / dense.norm();
    ensure!(share <= ALLOWED, Rejected, "the products are off by {share:.1e} of the norm");
    Ok(())
}

/// Each value's residual must hold for `dense`, and no eigenvalue of that may be passed over.
fn same_values(found: &[Estimate], dense: &DMatrix<f64>) -> Result<()> {
    ensure!(found.len() >= COUNT, Rejected, "only {} eigenvalues were found", found.len());
    let (mut exact, slack) = (eigenvalues(dense)?.values, ALLOWED * dense.norm());
    exact.sort_by(|a, b| b.norm().total_cmp(&a.norm()));
    let shifted = |value: Complex64| {
        let mut matrix = dense.map(Complex64::from);
        (0..exact.len()).for_each(|i| matrix[(i, i)] -= value);
        matrix
    };
    for (&Estimate { value, residual, .. }, own) in found.iter().zip(&exact) {
        if value.im < 0.0 {
            continue;
        }
        // The least singular value is the least residual of any vector. Its vectors are nearly the
        // eigenvalue's own two, whose overlap says how far a residual can move that.
        let svd = crate::spectrum::large::view(&shifted(value)).svd();
        let svd = svd.map_err(|_| Error::Undecided("no singular values were found".into()))?;
        let last = exact.len() - 1;
        let (least, allowed) = (svd.S()[last].re, residual + slack);
        ensure!(least <= allowed, Rejected, "{value:.4} has a residual of at least {least:.1e}");
        let overlap = (svd.U().col(last).adjoint() * svd.V().col(last)).norm();
        let is_next = (value.norm() - own.norm()).abs() <= allowed / overlap;
        ensure!(is_next, Rejected, "{value:.4} stands where the dense matrix has {own:.4}");
    }
    Ok(())
}

/// The gradient's lengths and the distance to an equilibrium, from the dense matrix.
fn same_distance(found: &GameSpectrum, field: &mut Field, dense: &DMatrix<f64>) -> Result<()> {
    let (gradient, [first, second]) = (field.at(0, 0.0)?, found.players);
    let mut bounds = [0.0_f64; 2];
    for (player, (start, len)) in [(0, first), (first, second)].into_iter().enumerate() {
        let (own, length) = (gradient.rows(start, len), found.gradient_norms[player]);
        let is_near = (own.norm() - length).abs() <= ALLOWED * gradient.norm();
        ensure!(is_near, Rejected, "player {player}'s gradient has no length of {length:e}");
        if length > 0.0 {
            let slope = dense.rows(start, len).tr_mul(&own).norm() / own.norm();
            for (bound, sign) in bounds.iter_mut().zip([1.0, -1.0]) {
                *bound = bound.max(length / (slope + sign * ALLOWED * dense.norm()).max(0.0));
            }
        }
    }
    let distance = found.stationarity * field.point.norm();
    let is_within = (bounds[0]..=bounds[1]).contains(&distance);
    ensure!(
        is_within,
        Rejected,
        "the distance to an equilibrium is {distance:e}, not in {bounds:?}"
    );
    Ok(())
}

pub(super) fn against_dense(options: &Options) -> Result<Evidence> {
    let (mut sizes, mut details, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
    let mut kinks = 0;
    for mut trainer in cases(options.seed)? {
        let model = trainer.config().model.to_string();
        let mut jacobian = Jacobian::new(&trainer.checkpoint()?, Some(BATCHES), None)?;
        let (mut field, found) = (Field::new(&mut trainer)?, columns(&mut jacobian)?);
        let ((dense, skipped), spectrum) = (field.dense(&found)?, jacobian.spectrum(COUNT, || {})?);
        same_matrix(&found, &dense)
            .and_then(|()| same_values(&spectrum.eigenvalues, &dense))
            .and_then(|()| same_distance(&spectrum, &mut field, &dense))
            .map_err(|error| error.within(&model))?;
        let share = (&found - &dense).norm() / dense.norm();
        details.push(format!("{model}: the products are off by {share:.1e} of the norm"));
        kinks += skipped;
        sizes.push(dense.nrows().to_string());

        rejection("products 0.1% off", same_matrix(&(&found * 1.001), &dense))?;
        rejection("a list that leaves out the first", {
            let first = 1 + usize::from(spectrum.eigenvalues[0].value.im != 0.0);
            same_values(&jacobian.spectrum(COUNT + 2, || {})?.eigenvalues[first..], &dense)
        })?;
        // The Hessian of one loss, as if both players minimised it, has the other sign there.
        let ([first, second], mut wrong) = (spectrum.players, found);
        wrong.rows_mut(first, second).neg_mut();
        let product = |v: &[f64]| Ok((&wrong * DVector::from_column_slice(v)).data.into());
        let values = Arnoldi::new(&[first, second], COUNT)?.run(spectrum.rounding, 0, product)?;
        rejection("a generator that climbs its loss", same_matrix(&wrong, &dense))?;
        verdicts.push(same_values(&values, &dense).is_err());
    }
    mostly_rejected("the spectrum of a generator that climbs its loss", verdicts)?;
    let message = format!(
        "products, leading eigenvalues and residuals match the dense Jacobians of GANs with {} parameters; {kinks} columns skipped at a kink",
        sizes.join(", ")
    );
    Ok(Evidence { details, ..Evidence::tested(message) })
}

/// An adapter draws other noise than the CPU, so its eigenvalues are held to its own products, and
/// each operation of those to f64.
pub(super) fn on_adapter(options: &Options, gpu: &Gpu) -> Result<Evidence> {
    for mut trainer in cases(options.seed)? {
        let mut jacobian = Jacobian::new(&trainer.checkpoint()?, Some(1), Some(gpu))?;
        if trainer.config().model == Model::Mlp {
            same_values(&jacobian.spectrum(COUNT, || {})?.eigenvalues, &columns(&mut jacobian)?)?;
        }
    }
    Ok(Evidence::tested("3 models' products pass the gate, and the ring's give its eigenvalues"))
}
