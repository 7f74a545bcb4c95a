//! The file of weights, under PyTorch's names and in its order of axes.

use super::Inception;
use crate::error::{Error, Result};
use safetensors::{Dtype, SafeTensors};
use std::io::Read;
use std::path::{Path, PathBuf};

pub(super) const FILE: &str = "model.safetensors";
/// The published file has 96 million bytes.
pub(super) const MOST_BYTES: u64 = 1 << 28;
/// What batch norm adds to a variance.
const EPSILON: f64 = 1e-3;
const ADVICE: &str = "give model.safetensors of timm/inception_v3.tv_in1k, or its folder";

/// The file that `given` stands for, and its bytes.
pub(super) fn read(given: &Path) -> Result<(PathBuf, Vec<u8>)> {
    let path = if given.is_dir() { given.join(FILE) } else { given.to_owned() };
    let read = || {
        let (file, mut bytes) = (std::fs::File::open(&path)?, Vec::new());
        if file.metadata()?.len() > MOST_BYTES {
            return Err(std::io::Error::other("it is over 256 MiB, too large to be Inception"));
        }
        file.take(MOST_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().map_err(|cause| Error::file(&path, cause, ADVICE))?;
    Ok((path, bytes))
}

pub(super) struct Weights<'a> {
    path: &'a Path,
    file: SafeTensors<'a>,
}

impl<'a> Weights<'a> {
    pub(super) fn new(path: &'a Path, bytes: &'a [u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(|cause| {
            Error::file(path, format!("it is not a whole safetensors file ({cause})"), ADVICE)
        })?;
        Ok(Self { path, file })
    }

    pub(super) fn fault(&self, cause: impl Into<String>) -> Error {
        Error::file(self.path, cause.into(), ADVICE)
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let view = self.file.tensor(name).map_err(|_| self.fault(format!("it has no `{name}`")))?;
        if (view.dtype(), view.shape()) != (Dtype::F32, shape) {
            let (dtype, found) = (view.dtype(), view.shape());
            return Err(self.fault(format!("`{name}` is {dtype:?} {found:?}, not F32 {shape:?}")));
        }
        Ok(view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }

    /// The weights `[height, width, inputs, outputs]` and the biases that equal the convolution
    /// `name` followed by its batch norm. Its `shape` is `[outputs, inputs, height, width]`.
    pub(super) fn convolution(&self, name: &str, shape: [usize; 4]) -> Result<[Vec<f32>; 2]> {
        let [outputs, inputs, height, width] = shape;
        let weights = self.tensor(&format!("{name}.conv.weight"), &shape)?;
        let norm = |part: &str| self.tensor(&format!("{name}.bn.{part}"), &[outputs]);
        let (gains, variances) = (norm("weight")?, norm("running_var")?);
        let scales = gains.into_iter().zip(variances);
        let scales =
            scales.map(|(gain, variance)| f64::from(gain) / (f64::from(variance) + EPSILON).sqrt());
        let scales = Vec::from_iter(scales);
        let each = norm("bias")?.into_iter().zip(norm("running_mean")?).zip(&scales);
        let biases =
            each.map(|((bias, mean), scale)| (f64::from(bias) - f64::from(mean) * scale) as f32);
        self.layer(name, reorder(&weights, [inputs, height * width], &scales), biases.collect())
    }

    /// The last layer's weights `[features, classes]` and its biases.
    pub(super) fn dense(&self) -> Result<[Vec<f32>; 2]> {
        let weights = self.tensor("fc.weight", &[Inception::CLASSES, Inception::FEATURES])?;
        let weights = reorder(&weights, [Inception::FEATURES, 1], &[1.0; Inception::CLASSES]);
        self.layer("fc", weights, self.tensor("fc.bias", &[Inception::CLASSES])?)
    }

    fn layer(&self, name: &str, weights: Vec<f32>, biases: Vec<f32>) -> Result<[Vec<f32>; 2]> {
        match weights.iter().chain(&biases).all(|value| value.is_finite()) {
            true => Ok([weights, biases]),
            false => Err(self.fault(format!("the weights of `{name}` are not finite"))),
        }
    }
}

/// From `[outputs, inputs, taps]` to `[taps, inputs, outputs]`, times each output's scale.
fn reorder(weights: &[f32], [inputs, taps]: [usize; 2], scales: &[f64]) -> Vec<f32> {
    let mut reordered = Vec::with_capacity(weights.len());
    for place in (0..taps).flat_map(|tap| (0..inputs).map(move |input| input * taps + tap)) {
        let each = weights[place..].iter().step_by(inputs * taps).zip(scales);
        reordered.extend(each.map(|(&weight, scale)| (f64::from(weight) * scale) as f32));
    }
    reordered
}
