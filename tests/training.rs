//! `train` on images, and runs that are stopped on their way.

mod common;

use common::run_in;
use std::path::Path;
use tempfile::TempDir;
use unspiral::formats::{Images, to_npy};
use unspiral::gan::{Checkpoint, Config, Data, Model, Recipe, Trainer};

const FILES: [&str; 4] = ["checkpoint.safetensors", "samples.npy", "metrics.csv", "samples.png"];

/// A folder with sets of 12 images: `grey.npy`, `other.npy`, which differs in one pixel,
/// `colour.npy` and `tiny.npy`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, shape, first) in [
        ("grey", [12, 1, 8, 8], 0.0),
        ("other", [12, 1, 8, 8], 1.0),
        ("colour", [12, 3, 10, 7], 0.0),
        ("tiny", [12, 1, 2, 2], 0.0),
    ] {
        let mut values =
            Vec::from_iter((0..shape.iter().product()).map(|i: u64| (i % 7) as f32 / 6.0));
        values[0] = first;
        let path = folder.path().join(format!("{name}.npy"));
        std::fs::write(path, to_npy(&shape, &values).unwrap()).unwrap();
    }
    folder
}

fn assert_same(folder: &Path, runs: [&str; 2]) {
    for name in FILES {
        let [first, second] = runs.map(|run| std::fs::read(folder.join(run).join(name)).unwrap());
        assert!(first == second, "{name} differs between {runs:?}");
    }
}

#[test]
fn each_model_writes_its_files() {
    let folder = folder();
    for model in Model::ALL {
        let command = format!(
            "train colour.npy --model {model} --width 3 --batch 7 --runs 2 --steps 3 --report-every 2 --out {model} --json"
        );
        let (report, run) =
            (run_in(folder.path(), &command).json(), folder.path().join(model.to_string()));
        assert_eq!(
            (&report["images"]["count"], &report["runs"][1]["step"]),
            (&12.into(), &3.into())
        );
        let samples = std::fs::read(run.join("samples.npy")).unwrap();
        let array = npyz::NpyFile::new(&samples[..]).unwrap();
        assert_eq!(array.shape(), [2, 2500, 3, 10, 7]);
        assert!(array.into_vec::<f32>().unwrap().iter().all(|value| value.abs() <= 1.0));
        let metrics = std::fs::read_to_string(run.join("metrics.csv")).unwrap();
        assert!(metrics.starts_with("seed,step,") && metrics.lines().count() == 1 + 2 * 3);
        for picture in ["samples.png", "progress/step-000002.png"] {
            assert!(std::fs::read(run.join(picture)).unwrap().starts_with(b"\x89PNG"));
        }
    }
    run_in(folder.path(), "train grey.npy --steps 1 --out dcgan --overwrite");
    assert!(!folder.path().join("dcgan/progress/step-000002.png").exists());
}

#[test]
fn a_run_has_the_same_bits_on_any_number_of_threads() {
    let folder = folder();
    for model in ["dcgan --width 64 --batch 100", "biggan --width 8 --order alternating"] {
        for threads in ["1", "3"] {
            let more = format!("--threads {threads} --out {threads} --overwrite");
            let ran = run_in(
                folder.path(),
                &format!("train colour.npy --model {model} --steps 2 {more}"),
            );
            assert_eq!(ran.exit, 0, "{}", ran.err);
        }
        assert_same(folder.path(), ["1", "3"]);
    }
}

#[test]
fn other_settings_and_other_data_are_refused_with_the_difference() {
    let folder = folder();
    let train = |more: &str| run_in(folder.path(), &format!("train {more}"));
    assert_eq!(train("grey.npy --preset biggan-complex --width 2 --steps 1 --out run").exit, 0);
    let saved = std::fs::read(folder.path().join("run").join(FILES[0])).unwrap();
    for (arguments, advice) in [
        ("other.npy --out run --resume", "learned 12 grey images of 8 x 8 (checksum"),
        ("ring --out run --resume", "not the ring"),
        ("grey.npy --out run --resume --width 3 --seed 1", "--width 2, not 3, and --seed 0, not 1"),
        ("grey.npy --out run --resume --model dcgan", "--model biggan, not dcgan"),
        ("grey.npy --out run --resume --preset biggan-zero", "--discriminator complex-adam"),
        ("grey.npy --model dcgn", "did you mean `dcgan`?"),
        ("grey.npy --preset negative", "did you mean `negative-momentum`?"),
        ("grey.npy --width 0", "give 1 to 4096"),
        ("grey.npy --model biggan --width 4096", "lower the width"),
        ("tiny.npy", "tiny.npy: the images are 2 x 2 pixels; resize"),
        ("ring --model dcgan", "needs images"),
        ("missing.npy", "missing.npy"),
    ] {
        let ran = train(arguments);
        assert!(ran.exit == 2 && ran.err.contains(advice), "{arguments}: {}", ran.err);
    }
    assert!(std::fs::read(folder.path().join("run").join(FILES[0])).unwrap() == saved);
    assert_eq!(train("grey.npy --preset biggan-complex --steps 2 --out run --resume").exit, 0);
}

#[cfg(unix)]
#[test]
fn a_run_that_was_killed_or_interrupted_resumes_to_the_bits_of_an_unbroken_one() {
    use std::process::{Command, Stdio};
    let folder = folder();
    let images =
        "--model biggan --width 2 --batch 4 --discriminator complex-adam:lr=2e-4,beta1=0.8@pi/8";
    for (data, settings, signal) in [
        ("ring", "--runs 2", "-INT"),
        ("ring", "--width 8 --order extragradient", "-KILL"),
        ("colour.npy", images, "-KILL"),
        ("grey.npy", "--width 4 --batch 8", "-INT"),
    ] {
        let [parts, whole] = ["parts", "whole"].map(|name| format!("{name}-{data}{signal}"));
        let train = format!("train {data} {settings} --report-every 100000 --device cpu");
        let mut child = Command::new(env!("CARGO_BIN_EXE_unspiral"))
            .args(format!("{train} --steps 1e9 --save-every 0 --out {parts}").split(' '))
            .current_dir(folder.path())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let saved = || Checkpoint::load(&folder.path().join(&parts).join(FILES[0]));
        while !saved().is_ok_and(|saved| saved.step() > 0) {
            assert!(child.try_wait().unwrap().is_none(), "`{train}` ended");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let kill = format!("kill {signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), (signal == "-INT").then_some(130));

        let saved = saved().unwrap();
        assert_eq!(saved.unfinished.map(|schedule| schedule.steps), Some(1_000_000_000));
        let steps = saved.step() + 5;
        run_in(folder.path(), &format!("train {data} --steps {steps} --out {parts} --resume"));
        run_in(folder.path(), &format!("{train} --steps {steps} --out {whole}"));
        assert_same(folder.path(), [&parts, &whole]);
    }
}

#[test]
fn samples_take_on_the_colours_of_the_data_in_their_places() {
    // Every image is red on its left half and blue on its right.
    let pixel = |i: usize| if [i % 8 < 4, false, i % 8 >= 4][i / 48] { 230 } else { 25 };
    let image = Vec::from_iter((0..3 * 6 * 8).map(pixel));
    let images =
        Images { shape: [3, 6, 8], pixels: image.repeat(2), labels: None, classes: vec![] };
    let data = Data::new(images).unwrap();
    for model in [Model::Dcgan, Model::Resnet, Model::Biggan] {
        let usual = Recipe::usual(&data).config(data.clone());
        let config = Config { model, width: 8, batch: 8, runs: 4, ..usual };
        let mut trainer = Trainer::new(&config, None).unwrap();
        let agreement = |trainer: &mut Trainer| {
            let samples = trainer.sample(20).unwrap();
            let each = samples.iter().zip(image.iter().cycle());
            each.filter(|&(&value, &byte)| (value > 0.0) == (byte > 127)).count() as f64
                / samples.len() as f64
        };
        let before = agreement(&mut trainer);
        trainer.advance(500).unwrap();
        let after = agreement(&mut trainer);
        // The share is over four seeds. A constant colour agrees on two thirds at most.
        assert!(before < 0.75 && after > 0.9, "{model}: from {before} to {after}");
    }
}

#[test]
fn more_samples_begin_with_the_fewer_and_none_comes_twice() {
    let mut trainer = Trainer::new(&Config { runs: 2, ..Config::default() }, None).unwrap();
    // These take more streams than a counter holds.
    let (few, many) = (trainer.sample(70).unwrap(), trainer.sample(140_000).unwrap());
    assert!(few[..140] == many[..140] && few[140..] == many[280_000..280_140]);
    let points = many.as_chunks::<2>().0.iter().map(|point| point.map(f32::to_bits));
    assert_eq!(points.collect::<std::collections::HashSet<_>>().len(), 280_000);
    assert!(trainer.sample(0).unwrap().is_empty() && trainer.sample(usize::MAX).is_err());
}
