//! Means over seeds, and whether two optimizers differ by more than the seeds do.

use crate::scalar::largest;
use serde::Serialize;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

/// The chance that an interval holds its mean, and that a table claims no difference where there
/// is none.
pub const CONFIDENCE: f64 = 0.95;

/// A mean over seeds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Mean {
    /// It is missing if a value is not finite.
    pub mean: Option<f64>,
    /// Student's interval around it. Values that are all equal show no spread, and give none.
    pub interval: Option<[f64; 2]>,
}

impl Mean {
    /// The mean of `values`, with an interval that misses by the chance `risk`.
    pub fn of(values: &[f64], risk: f64) -> Self {
        Sample::new(values, largest(values.iter().map(|x| x.abs()))).mean(risk)
    }
}

/// How a difference was judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    /// Student's test on each seed's difference.
    PairedT,
    /// The exact test on who won each seed, where the differences are all equal or not all finite.
    Sign,
}

/// How one optimizer did against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Better, by more than the noise.
    Better,
    /// Worse, by more than the noise.
    Worse,
    /// The seeds do not tell them apart. That is no evidence that they are alike.
    WithinNoise,
}

/// One optimizer's scores less another's, seed by seed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Paired {
    /// The mean difference. Its interval leaves out 0 just when Student's test finds a difference.
    #[serde(flatten)]
    pub difference: Mean,
    /// The seeds on which it did better.
    pub wins: usize,
    /// Those on which it did worse.
    pub losses: usize,
    /// Those on which they were level.
    pub ties: usize,
    /// The test.
    pub test: Test,
    /// The two-sided chance of so large a difference where there is none, for this pair alone.
    pub p_value: f64,
    /// The answer.
    pub verdict: Outcome,
}

impl Paired {
    /// `own` against `other`, with the chance `risk` of claiming a difference that is not there.
    /// Two infinite scores of one sign are level.
    ///
    /// ```
    /// use unspiral::gan::comparison::{Outcome, Paired};
    ///
    /// let verdict = |own: &[f64]| Paired::new(own, &[1.0, 5.0, 9.0], true, 0.05).verdict;
    /// assert_eq!(verdict(&[2.0, 6.1, 9.9]), Outcome::Better);
    /// assert_eq!(verdict(&[9.9, 2.0, 6.1]), Outcome::WithinNoise);
    /// ```
    pub fn new(own: &[f64], other: &[f64], is_higher_better: bool, risk: f64) -> Self {
        let each = own.iter().zip(other).map(|(own, other)| own - other);
        let differences = Vec::from_iter(each);
        let sign = if is_higher_better { 1.0 } else { -1.0 };
        let count = |side: f64| differences.iter().filter(|&&x| side * x > 0.0).count();
        let (wins, losses) = (count(sign), count(-sign));
        let sample = Sample::new(&differences, largest(own.iter().chain(other).map(|x| x.abs())));
        let (test, p_value, is_ahead) = match sample.spread {
            Some((error, student)) => {
                let p_value = 2.0 * student.sf((sample.mean / error).abs());
                (Test::PairedT, p_value, sign * sample.mean > 0.0)
            }
            None => {
                let tosses = Binomial::new(0.5, (wins + losses) as u64);
                let tail = tosses.map_or(1.0, |tosses| tosses.cdf(wins.min(losses) as u64));
                (Test::Sign, (2.0 * tail).min(1.0), wins > losses)
            }
        };
        let verdict = match (p_value < risk, is_ahead) {
            (true, true) => Outcome::Better,
            (true, false) => Outcome::Worse,
            (false, _) => Outcome::WithinNoise,
        };
        let (difference, ties) = (sample.mean(risk), differences.len() - wins - losses);
        Self { difference, wins, losses, ties, test, p_value, verdict }
    }
}

struct Sample {
    mean: f64,
    /// The mean's standard error and the distribution of its error in those units.
    spread: Option<(f64, StudentsT)>,
}

impl Sample {
    /// `values` were rounded as numbers of up to `size` are.
    fn new(values: &[f64], size: f64) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let square = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // A value carries up to three roundings, and the mean one for each value.
        let varies = square.sqrt() > (3.0 + count) * f64::EPSILON * size;
        let student = StudentsT::new(0.0, 1.0, count - 1.0).ok().filter(|_| varies);
        Self { mean, spread: student.map(|student| ((square / count).sqrt(), student)) }
    }

    fn mean(&self, risk: f64) -> Mean {
        let reach = self.spread.map(|(error, own)| error * own.inverse_cdf(1.0 - risk / 2.0));
        let interval = reach.map(|reach| [self.mean - reach, self.mean + reach]);
        Mean { mean: self.mean.is_finite().then_some(self.mean), interval }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Sequence;
    use std::f64::consts::PI;

    fn judge(own: &[f64], other: &[f64]) -> (Test, Outcome) {
        let paired = Paired::new(own, other, true, 0.05);
        (paired.test, paired.verdict)
    }

    #[test]
    fn two_seeds_follow_cauchys_distribution() {
        // The mean is 2 and its standard error 1. statrs inverts its function to nine digits.
        let paired = Paired::new(&[11.0, 23.0], &[10.0, 20.0], false, 0.05);
        let reach = (0.475 * PI).tan();
        let [low, high] = paired.difference.interval.unwrap();
        assert!((low - 2.0 + reach).abs().max((high - 2.0 - reach).abs()) <= 1e-9 * reach);
        assert!((paired.p_value - (1.0 - 2.0 * 2.0_f64.atan() / PI)).abs() <= 1e-9);
        assert_eq!((paired.losses, paired.verdict), (2, Outcome::WithinNoise));
    }

    #[test]
    fn no_spread_is_not_taken_for_certainty() {
        assert_eq!(Mean::of(&[0.1; 7], 0.05).interval, None);
        assert_eq!(Mean::of(&[3.0], 0.05), Mean { mean: Some(3.0), interval: None });
        assert_eq!(judge(&[8.0], &[0.0]), (Test::Sign, Outcome::WithinNoise));
        assert_eq!(judge(&[0.2, 0.3, 0.8], &[0.1, 0.2, 0.7]), (Test::Sign, Outcome::WithinNoise));
        assert_eq!(judge(&[8.0; 5], &[0.0; 5]).1, Outcome::WithinNoise);
        assert_eq!(judge(&[8.0; 6], &[0.0; 6]).1, Outcome::Better);
        let level = Paired::new(&[1.0, 2.0], &[1.0, 2.0], true, 0.05);
        assert_eq!((level.ties, level.p_value), (2, 1.0));
    }

    #[test]
    fn an_infinite_score_loses_its_seed_and_leaves_no_mean() {
        let (lost, mut other) = ([f64::INFINITY; 7], [5.0; 7]);
        other[0] = f64::INFINITY;
        let paired = Paired::new(&lost, &other, false, 0.05);
        assert_eq!((paired.losses, paired.ties, paired.verdict), (6, 1, Outcome::Worse));
        assert_eq!(paired.difference, Mean { mean: None, interval: None });
    }

    #[test]
    fn equal_optimizers_are_told_apart_once_in_twenty() {
        let (mut random, trials) = (Sequence::new(0, 0), 4000);
        let mut normal = || (0..12).map(|_| random.uniform(-0.5, 0.5)).sum::<f64>();
        let alarms = (0..trials).filter(|_| {
            let [shared, own, other] = [(); 3].map(|()| [(); 4].map(|()| normal()));
            let [own, other] = [own, other].map(|x| [0, 1, 2, 3].map(|i| 9.0 * shared[i] + x[i]));
            judge(&own, &other).1 != Outcome::WithinNoise
        });
        // Five standard errors of the count are 69.
        assert!((200 - 69..=200 + 69).contains(&alarms.count()));
    }
}
