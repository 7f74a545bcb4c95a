//! What a classifier's logits say of a set of images: the Inception Score, and the histogram.

/// Sums over the images seen so far.
#[derive(Clone, Debug)]
pub(super) struct Classes {
    /// How many had each class as their likeliest.
    pub(super) histogram: Vec<u32>,
    probabilities: Vec<f64>,
    entropy: f64,
}

impl Classes {
    pub(super) fn new(classes: usize) -> Self {
        Self { histogram: vec![0; classes], probabilities: vec![0.0; classes], entropy: 0.0 }
    }

    /// Counts one image.
    pub(super) fn add(&mut self, logits: &[f32]) {
        let own = softmax(logits);
        self.histogram[likeliest(logits)] += 1;
        self.entropy += entropy(own.iter().copied());
        self.probabilities.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    }

    /// `exp(mean KL(p(y|x) ‖ p(y)))`, whose exponent is the mean's entropy less the mean entropy.
    pub(super) fn score(&self) -> f64 {
        let count = f64::from(self.histogram.iter().sum::<u32>());
        (entropy(self.probabilities.iter().map(|sum| sum / count)) - self.entropy / count).exp()
    }
}

pub(super) fn likeliest(logits: &[f32]) -> usize {
    (0..logits.len()).fold(0, |best, i| if logits[i] > logits[best] { i } else { best })
}

pub(super) fn softmax(logits: &[f32]) -> Vec<f64> {
    let largest = f64::from(logits[likeliest(logits)]);
    let weights = Vec::from_iter(logits.iter().map(|&logit| (f64::from(logit) - largest).exp()));
    let sum: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / sum).collect()
}

fn entropy(probabilities: impl Iterator<Item = f64>) -> f64 {
    probabilities.filter(|&p| p != 0.0).map(|p| -p * p.ln()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_counts_the_classes_that_are_both_certain_and_used() {
        let seen = |rows: &[[f32; 3]]| {
            let mut classes = Classes::new(3);
            rows.iter().for_each(|row| classes.add(row));
            classes
        };
        // A few dozen roundings of values under 3.
        let near = |classes: &Classes, score: f64| (classes.score() - score).abs() <= 1e-14;
        let [first, second, third] = [[1e4, 0.0, 0.0], [0.0, 1e4, 0.0], [-1e4, -1e4, 0.0]];
        assert!(near(&seen(&[first, second, third]), 3.0));
        assert!(near(&seen(&[first, first]), 1.0) && near(&seen(&[[0.0; 3]; 2]), 1.0));
        // Against the mean (3/4, 1/4, 0), the two divergences are ln(4/3) and half of it.
        let mixed = seen(&[first, [0.0, 0.0, -1e4]]);
        assert!(near(&mixed, (4.0_f64 / 3.0).powf(0.75)));
        assert_eq!(seen(&[third, first, third]).histogram, [1, 0, 2]);
    }
}
