//! Inception's logits of a set of images, on the CPU, with a row for each in an npy file.
//!
//!     cargo run --release --example inception -- DATA logits.npy

use std::path::Path;
use unspiral::formats::{read_images, to_npy, write_atomically};
use unspiral::gan::{Data, scores::Inception};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, data, out] = &Vec::from_iter(std::env::args_os())[..] else {
        return Err("give the images, and the file to write".into());
    };
    let images = read_images(Path::new(data))?;
    let samples = Vec::from_iter(images.pixels.iter().map(|&x| (f32::from(x) - 127.5) / 127.5));
    let (count, shape) = (images.len(), Data::new(images)?.shape());

    let mut inception = Inception::new(&Inception::download(|_, _| ())?, shape, None)?;
    let started = std::time::Instant::now();
    let [_features, logits] = inception.look(&samples)?;
    println!("unspiral: {:.1} images a second", count as f64 / started.elapsed().as_secs_f64());
    let bytes = to_npy(&[count as u64, Inception::CLASSES as u64], &logits)?;
    Ok(write_atomically(Path::new(out), &bytes)?)
}
