//! `train --spectrum` and `compare`, as scripts see them.

mod common;

use common::run_in;
use serde_json::Value;
use std::path::Path;
use tempfile::TempDir;
use unspiral::formats::{Images, read_spectrum, to_npy};
use unspiral::gan::comparison::together;
use unspiral::gan::{Config, Data, Model, Recipe};

const NONE: &str = "--discriminator complex-adam:lr=0.001,beta1=0";
const HEAVY: &str = "--discriminator complex-adam:lr=0.001,beta1=0.8";
const WILD: &str = "--discriminator sgd:lr=1e9";

/// A folder with `grey.npy`, which holds 24 images, and `few.npy`, which holds 4.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, count) in [("grey.npy", 24), ("few.npy", 4)] {
        let values = Vec::from_iter((0..count * 16).map(|i| (i % 7) as f32 / 6.0));
        std::fs::write(folder.path().join(name), to_npy(&[count, 1, 4, 4], &values).unwrap())
            .unwrap();
    }
    folder
}

fn assert_refused(folder: &Path, command: &str, cause: &str) {
    let ran = run_in(folder, command);
    assert!(ran.exit == 2 && ran.err.contains(cause), "{command}: {}", ran.err);
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn a_finished_run_gives_the_same_spectrum_and_analyze_and_tune_read_it() {
    let folder = folder();
    let (folder, tail) = (folder.path(), "--spectrum 6 --spectrum-batches 3 --json");
    let direct = run_in(folder, &format!("train ring --steps 50 --out direct {tail}")).json();
    run_in(folder, "train ring --steps 50 --out later");
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let before = read("later/checkpoint.safetensors");
    let later = run_in(folder, &format!("train ring --out later --resume {tail}")).json();
    assert_eq!((&later, &later["spectrum"]["step"]), (&direct, &50.into()));
    assert!(before == read("later/checkpoint.safetensors"));
    assert!(read("later/spectrum.png").starts_with(b"\x89PNG"));

    let file = read_spectrum(&folder.join("later/spectrum.npz")).unwrap();
    let listed = column(&later["spectrum"]["eigenvalues"], "value");
    assert!(file.is_partial && file.values.len() >= 6);
    assert_eq!(serde_json::to_value(file.values).unwrap(), listed);
    for command in ["analyze --optimizer sgd:lr=0.01", "tune --optimizer sgd"] {
        let ran = run_in(folder, &format!("{command} --spectrum later/spectrum.npz"));
        assert!(ran.exit != 2 && (ran.out + &ran.err).contains("not stationary"), "{command}");
    }

    assert_eq!(run_in(folder, "train ring --steps 1 --out later --overwrite").exit, 0);
    assert!(!folder.join("later/spectrum.npz").exists());
}

#[test]
fn the_spectrum_is_that_of_the_first_run_and_of_the_playing_generator() {
    let folder = folder();
    let spectrum = |more: &str| {
        let command = "train grey.npy --model biggan --width 2 --batch 4 --steps 2 --no-scores";
        let tail = "--spectrum 2 --spectrum-batches 1 --json";
        run_in(folder.path(), &format!("{command} {more} {tail}")).json()["spectrum"].clone()
    };
    let alone = spectrum("--seed 3");
    assert_eq!((&alone["seed"], &alone["gradient_noise"]), (&3.into(), &Value::Null));
    assert_eq!(alone, spectrum("--seed 3 --runs 2"));
    assert_ne!(alone["eigenvalues"], spectrum("--seed 4")["eigenvalues"]);
}

#[test]
fn a_spectrum_that_cannot_be_had_is_refused_before_training() {
    let folder = folder();
    for (flags, cause) in
        [("0", "1 to 200"), ("201", "1 to 200"), ("--spectrum-batches 0", "batches")]
    {
        assert_refused(folder.path(), &format!("train ring --out run --spectrum {flags}"), cause);
    }
    assert!(!folder.path().join("run").exists());
    let ran = run_in(folder.path(), &format!("train ring {WILD} --spectrum"));
    assert!(ran.exit == 1 && ran.err.contains("no spectrum"));
}

#[test]
fn a_row_holds_the_runs_that_train_gives_at_its_step_size() {
    let folder = folder();
    let heavy = "--discriminator complex-adam:beta1=0.8";
    let command = format!("compare ring {NONE} {heavy} --equal step,gain --steps 40 --json");
    let report = run_in(folder.path(), &format!("{command} --runs 3 --seed 7 --plot a.svg")).json();
    let spelled = ["0.001,beta1=0", "0.001,beta1=0.8", "0.001,beta1=0", "0.0002,beta1=0.8"];
    let spelled = spelled.map(|keys| format!("complex-adam:lr={keys}"));
    assert_eq!(column(&report["rows"], "discriminator"), Value::from(&spelled[..]));
    let command =
        format!("train ring --discriminator {} --steps 40 --runs 3 --seed 7 --json", spelled[3]);
    let trained = run_in(folder.path(), &command).json();
    assert_eq!(report["rows"][3]["runs"], trained["runs"]);
    assert_eq!(report["rows"][3]["good"]["mean"], trained["mean_good"]);
    assert_eq!(column(&report["differences"], "against"), Value::from([0, 0, 2, 2]));
    assert!(std::fs::read_to_string(folder.path().join("a.svg")).unwrap().contains("equal gain"));
}

#[test]
fn a_real_gap_is_claimed_and_a_tie_or_one_run_is_not() {
    let folder = folder();
    let compare = |flags: &str| run_in(folder.path(), &format!("compare ring {flags}"));
    let ran = compare(&format!("{NONE} {NONE} {WILD} --steps 1000"));
    for line in [
        "seeds 0 to 9",
        "2 and 1 tie on every seed",
        "3 is worse than 1, beyond the noise",
        "counts as 0",
    ] {
        assert!(ran.exit == 0 && ran.out.contains(line), "{line}: {}", ran.out);
    }
    let ran = compare(&format!("{NONE} {WILD} --steps 1000 --runs 1"));
    assert!(ran.out.contains("One run") && !ran.out.contains("beyond") && !ran.out.contains('±'));
    assert_eq!(compare(&format!("{WILD} {WILD} --runs 2")).exit, 1);
}

#[test]
fn images_are_compared_by_distance_and_a_run_that_diverged_has_none() {
    let folder = folder();
    let command = format!("compare grey.npy {NONE} {WILD} --width 2 --batch 4 --steps 9 --runs 2");
    let report = run_in(folder.path(), &format!("{command} --out runs --json")).json();
    let [sound, lost] = [0, 1].map(|row| &report["rows"][row]["frechet_distance"]);
    assert!(sound["best"].as_f64().unwrap() < sound["mean"].as_f64().unwrap());
    assert!(lost["best"].is_null() && lost["mean"].is_null());
    let difference = &report["differences"][0];
    assert_eq!(
        (&difference["losses"], &difference["verdict"]),
        (&2.into(), &"within-noise".into())
    );
    let saved = std::fs::read(folder.path().join("runs/comparison.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&saved).unwrap(), report);
}

#[test]
fn a_batch_holds_as_many_seeds_as_an_adapter_binds() {
    let images =
        Images { shape: [3, 32, 32], pixels: vec![0; 3072], labels: None, classes: vec![] };
    let data = Data::new(images).unwrap();
    // The discriminator's widest layer has 2 x 64 x 32 x 32 x 64 = 2^23 values in `resnet`.
    let most = |model| together(&Recipe::of(model).config(data.clone())).unwrap();
    assert_eq!([Model::Resnet, Model::Biggan].map(most), [4, 1]);
    assert!(together(&Config::default()).unwrap() >= 4096);
}

#[test]
fn a_comparison_resumes_to_the_unbroken_result_and_is_never_replaced_unasked() {
    let folder = folder();
    let (folder, command) = (folder.path(), format!("compare ring {NONE} {HEAVY} --json"));
    let whole = run_in(folder, &format!("{command} --runs 2 --steps 30 --out whole")).json();
    // As if it had been stopped while the first optimizer trained.
    run_in(folder, &format!("train ring {NONE} --runs 2 --steps 10 --out part/1"));
    assert_refused(folder, &format!("{command} --out part"), "already here");
    assert_eq!(run_in(folder, &format!("{command} --steps 30 --out part --resume")).json(), whole);
    assert_eq!(run_in(folder, &format!("{command} --out part --resume")).json(), whole);
    assert_refused(folder, &format!("{command} --out whole --equal gain"), "already here");
    assert_refused(folder, &format!("compare ring {NONE} {WILD} --out part --resume"), "folder 2");
    assert_refused(folder, &format!("{command} --out missing --resume"), "checkpoint");
}

#[test]
fn what_cannot_be_compared_is_refused_with_its_cause() {
    let folder = folder();
    for (flags, cause) in [
        (format!("ring {NONE}"), "2 to 16 times"),
        (
            format!("ring {NONE} {HEAVY} {WILD} --generator sgd:lr=1 --generator sgd:lr=2"),
            "once for each",
        ),
        (format!("ring {NONE} --discriminator sgd"), "add lr=VALUE"),
        (format!("ring {NONE} {WILD} --equal gain"), "divides by"),
        (
            format!("ring {NONE} --discriminator complex-adam:beta1=1 --equal gain"),
            "no positive gain",
        ),
        (format!("ring {NONE} {HEAVY} --equal gian"), "did you mean `gain`"),
        (format!("ring {NONE} {HEAVY} --plot a.gif"), ".png or .svg"),
        (format!("ring {NONE} {HEAVY} --plot missing/a.png"), "missing/a.png"),
        (format!("ring {NONE} {HEAVY} --runs 0"), "0 runs"),
        (format!("few.npy {NONE} {HEAVY}"), "too few images"),
    ] {
        assert_refused(folder.path(), &format!("compare {flags}"), cause);
    }
}
