//! The layers of Inception v3 (Szegedy et al., 2016), under the names that its weights have.

use super::Inception;
use super::tape::{Batch, Constants, Program, Tape};
use super::weights::Weights;
use crate::error::Result;
use crate::nn::{Filter, Finish, Op, Shape, View};

/// The side of the images that the network takes.
pub(super) const SIDE: usize = 299;

const ONE: Filter = same(1, 1);
const THREE: Filter = same(3, 3);
const UNPADDED: Filter = Filter::square(3, 1, 0);
const HALVING: Filter = Filter::square(3, 2, 0);
const ACROSS: Filter = same(1, 7);
const DOWN: Filter = same(7, 1);

const fn same(height: usize, width: usize) -> Filter {
    Filter { size: [height, width], stride: [1; 2], padding: [height / 2, width / 2] }
}

/// A pass over this many `examples` of `shape`.
pub(super) fn program(
    weights: &Weights,
    shape: Shape,
    examples: usize,
) -> Result<(Program, Constants)> {
    let mut own = Tape::new(weights, examples);
    let (input, tape) = (own.layout.add(examples, shape.size()), &mut own);
    let mut x = resize(tape, input, shape);
    for (name, channels, filter, pools) in [
        ("Conv2d_1a_3x3", 32, HALVING, false),
        ("Conv2d_2a_3x3", 32, UNPADDED, false),
        ("Conv2d_2b_3x3", 64, THREE, true),
        ("Conv2d_3b_1x1", 80, ONE, false),
        ("Conv2d_4a_3x3", 192, UNPADDED, true),
    ] {
        tape.keep(x);
        x = tape.convolve(x, name, channels, filter)?;
        x = if pools { tape.maximum(x, HALVING) } else { x };
    }
    for (name, pooled) in [("5b", 32), ("5c", 64), ("5d", 64)] {
        x = Block { tape, name, input: x }.wide(pooled)?;
    }
    x = Block { tape, name: "6a", input: x }.first_halving()?;
    for (name, channels) in [("6b", 128), ("6c", 160), ("6d", 160), ("6e", 192)] {
        x = Block { tape, name, input: x }.factored(channels)?;
    }
    x = Block { tape, name: "7a", input: x }.second_halving()?;
    for name in ["7b", "7c"] {
        x = Block { tape, name, input: x }.forked()?;
    }
    let features = tape.average(x, Filter::square(x.shape.height, 1, 0)).view;
    let [right, biases] = weights.dense()?.map(|values| tape.constant(values, Inception::CLASSES));
    let out = tape.layout.add(examples, Inception::CLASSES);
    tape.ops.push(Op::Product { left: features, right, out, finish: Finish::Bias(biases) });
    let Tape { layout, ops, constants, .. } = own;
    Ok((Program { layout, ops, input, outputs: [features, out] }, constants))
}

/// Bilinear resizing as two products: along each row, which also copies grey to three channels,
/// and then down each image.
fn resize(tape: &mut Tape, input: View, Shape { height, width, channels }: Shape) -> Batch {
    let across = (0..width * channels).flat_map(|from| {
        (0..3 * SIDE).map(move |to| match to % 3 % channels == from % channels {
            true => share(width, from / channels, to / 3),
            false => 0.0,
        })
    });
    let down = (0..SIDE).flat_map(|to| (0..height).map(move |from| share(height, from, to)));
    let (right, left) =
        (tape.constant(across.collect(), 3 * SIDE), tape.constant(down.collect(), height));
    let [wide, output] = [height, SIDE].map(|height| tape.batch(Shape::image([height, SIDE], 3)));
    let ([rows, out], finish) =
        ([wide, output].map(|own| own.view.reshape(3 * SIDE)), Finish::Plain);
    tape.ops.push(Op::Product { left: input.reshape(width * channels), right, out: rows, finish });
    tape.ops.extend((0..tape.examples).map(|i| {
        let (right, out) =
            (rows.rows(i * height..(i + 1) * height), out.rows(i * SIDE..(i + 1) * SIDE));
        Op::Product { left, right, out, finish }
    }));
    output
}

/// How much of pixel `from`, among `side`, is in pixel `to`, among [`SIDE`]. Pixels are squares
/// whose outer edges meet, as with PyTorch's `align_corners=False`.
fn share(side: usize, from: usize, to: usize) -> f32 {
    let place = (to as f64 + 0.5) * side as f64 / SIDE as f64 - 0.5;
    (1.0 - (place.clamp(0.0, side as f64 - 1.0) - from as f64).abs()).max(0.0) as f32
}

/// Branches from one input, whose channels are joined.
struct Block<'a, 'b> {
    tape: &'a mut Tape<'b>,
    name: &'static str,
    input: Batch,
}

impl Block<'_, '_> {
    fn convolve(&mut self, x: Batch, name: &str, channels: usize, filter: Filter) -> Result<Batch> {
        self.tape.convolve(x, &format!("Mixed_{}.branch{name}", self.name), channels, filter)
    }

    /// Convolutions in a row, whose names are numbered from 1.
    fn branch(&mut self, name: &str, layers: &[(usize, Filter)]) -> Result<Batch> {
        (1..).zip(layers).try_fold(self.input, |x, (number, &(channels, filter))| {
            self.convolve(x, &format!("{name}_{number}"), channels, filter)
        })
    }

    /// Joins `middle` between a 1 x 1 convolution of the input and one of its local mean.
    fn between(mut self, [first, last]: [usize; 2], middle: &[Batch]) -> Result<Batch> {
        let (first, mean) =
            (self.convolve(self.input, "1x1", first, ONE)?, self.tape.average(self.input, THREE));
        let last = self.convolve(mean, "_pool", last, ONE)?;
        Ok(self.tape.join(&[&[first], middle, &[last]].concat()))
    }

    /// Joins two branches that halve the input, and its local maximum.
    fn halving(self, first: Batch, second: Batch) -> Batch {
        let pooled = self.tape.maximum(self.input, HALVING);
        self.tape.join(&[first, second, pooled])
    }

    fn wide(mut self, pooled: usize) -> Result<Batch> {
        let five = self.branch("5x5", &[(48, ONE), (64, same(5, 5))])?;
        let double = self.branch("3x3dbl", &[(64, ONE), (96, THREE), (96, THREE)])?;
        self.between([64, pooled], &[five, double])
    }

    fn first_halving(mut self) -> Result<Batch> {
        let single = self.convolve(self.input, "3x3", 384, HALVING)?;
        let double = self.branch("3x3dbl", &[(64, ONE), (96, THREE), (96, HALVING)])?;
        Ok(self.halving(single, double))
    }

    fn factored(mut self, n: usize) -> Result<Batch> {
        let single = self.branch("7x7", &[(n, ONE), (n, ACROSS), (192, DOWN)])?;
        let layers = [(n, ONE), (n, DOWN), (n, ACROSS), (n, DOWN), (192, ACROSS)];
        let double = self.branch("7x7dbl", &layers)?;
        self.between([192; 2], &[single, double])
    }

    fn second_halving(mut self) -> Result<Batch> {
        let three = self.branch("3x3", &[(192, ONE), (320, HALVING)])?;
        let seven =
            self.branch("7x7x3", &[(192, ONE), (192, ACROSS), (192, DOWN), (192, HALVING)])?;
        Ok(self.halving(three, seven))
    }

    fn forked(mut self) -> Result<Batch> {
        let single = self.branch("3x3", &[(384, ONE)])?;
        let double = self.branch("3x3dbl", &[(448, ONE), (384, THREE)])?;
        let mut ends = Vec::new();
        for (x, name) in [(single, "3x3_2"), (double, "3x3dbl_3")] {
            ends.push(self.convolve(x, &format!("{name}a"), 384, same(1, 3))?);
            ends.push(self.convolve(x, &format!("{name}b"), 384, same(3, 1))?);
        }
        self.between([320, 192], &ends)
    }
}
