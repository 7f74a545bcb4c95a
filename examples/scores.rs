//! How the default scores rank real, blurred, random and collapsed images of a data set.
//!
//!     cargo run --release --example scores -- DATA

use std::path::Path;
use unspiral::formats::{Images, read_images};
use unspiral::gan::{Data, SAMPLES, scores::Scorer};
use unspiral::random::{Sequence, mix};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a set of images")?;
    let images = read_images(Path::new(&path))?;
    let ([_, height, width], size) = (images.shape, images.shape.iter().product::<usize>());
    let chosen = (0..SAMPLES as u64).map(|i| mix(0, i) as usize % images.len());
    let bytes = chosen.flat_map(|i| &images.pixels[i * size..][..size]);
    let real = Vec::from_iter(bytes.map(|&byte| f32::from(byte) / 127.5 - 1.0));
    let blur = |i: usize| {
        let (plane, y, x) = (i - i % (height * width), i / width % height, i % width);
        let near = |at: usize, len: usize| [at.saturating_sub(1), at, (at + 1).min(len - 1)];
        let rows = near(y, height).map(|y| near(x, width).map(|x| real[plane + y * width + x]));
        rows.as_flattened().iter().sum::<f32>() / 9.0
    };
    let mut random = Sequence::new(0, 0);
    let sets = [
        ("real", real.clone()),
        ("blurred 3 x 3", (0..real.len()).map(blur).collect()),
        ("noise", real.iter().map(|_| random.uniform(-1.0, 1.0) as f32).collect()),
        ("ten images", real[..10 * size].repeat(SAMPLES / 10)),
        ("one image", real[..size].repeat(SAMPLES)),
    ];
    for images in [images.clone(), Images { labels: None, ..images }] {
        let started = std::time::Instant::now();
        let scorer = Scorer::new(&Data::new(images)?)?.ok_or("there are too few images")?;
        println!("{:.1?}: {:?}", started.elapsed(), scorer.baseline());
        for (name, samples) in &sets {
            println!("{name:>14}: {:?}", scorer.score(samples)?);
        }
    }
    Ok(())
}
