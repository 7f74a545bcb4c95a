//! Inception with made-up weights, so that nothing is downloaded. `.ci/inception` has the real ones.

mod common;

use common::run_in;
use safetensors::{Dtype, tensor::TensorView};
use serde::Deserialize;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;
use unspiral::formats::to_npy;
use unspiral::gan::scores::Inception;
use unspiral::gpu::{Choice, Gpu};
use unspiral::nn::Shape;
use unspiral::random::mix;

/// What `tests/data/inception.py` wrote.
#[derive(Deserialize)]
struct PyTorch {
    tensors: Vec<(String, Vec<usize>)>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    shape: [usize; 3],
    logits: Vec<Vec<f32>>,
}

static PYTORCH: LazyLock<PyTorch> =
    LazyLock::new(|| serde_json::from_str(include_str!("data/inception.json")).unwrap());

fn numbers(key: u64, count: usize) -> impl Iterator<Item = f64> {
    (0..count as u64).map(move |i| (mix(key, i) >> 40) as f64 / f64::from(1 << 23) - 1.0)
}

/// Writes the first `count` tensors to `path`, each after `change`.
fn save_weights(path: &Path, count: usize, change: fn(&mut Vec<usize>, &mut [f32])) {
    let tensors = (0..).zip(PYTORCH.tensors.iter().take(count)).map(|(key, (name, shape))| {
        let (size, mut shape) = (shape.iter().product::<usize>(), shape.clone());
        let scale = if shape.len() > 1 { (6.0 / (size / shape[0]) as f64).sqrt() } else { 0.25 };
        let centre = f64::from(name.ends_with("bn.weight") || name.ends_with("running_var"));
        let mut values = Vec::from_iter(numbers(key, size).map(|x| (centre + scale * x) as f32));
        change(&mut shape, &mut values);
        (name, shape, values)
    });
    let tensors = Vec::from_iter(tensors);
    let views = tensors.iter().map(|(name, shape, values)| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
    });
    std::fs::write(path, safetensors::serialize(views, None).unwrap()).unwrap();
}

/// A folder with `model.safetensors` of `count` tensors, and `set.npy`, which has 8 images.
fn folder(count: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    save_weights(&folder.path().join("model.safetensors"), count, |_, _| ());
    let set = to_npy(&[8, 1, 6, 6], &Vec::from_iter(numbers(0, 8 * 36))).unwrap();
    std::fs::write(folder.path().join("set.npy"), set).unwrap();
    folder
}

fn assert_logits_are_pytorchs(Case { shape, logits }: &Case, gpu: Option<&Gpu>) {
    let (folder, shape) = (folder(usize::MAX), Shape::image([shape[1], shape[2]], shape[0]));
    let mut inception = Inception::new(folder.path(), shape, gpu).unwrap();
    // The third image is the first with its values in another order.
    let mut samples = Vec::from_iter(numbers(1000, 2 * shape.size()).map(|x| x as f32));
    samples.extend(samples.clone()[..shape.size()].iter().rev());
    let [_, found] = inception.look(&samples).unwrap();
    // The longest path has 50 sums of up to 4,032 terms, whose roundings add in squares.
    let largest = logits.iter().flatten().fold(0.0, |most, x| x.abs().max(most));
    let allowed = 50.0 * 4032_f32.sqrt() * f32::EPSILON / 2.0 * largest;
    let agrees = |found: &[f32], expected: &[f32]| {
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= allowed)
    };
    let each = found.chunks(Inception::CLASSES).zip(logits.iter().cycle());
    assert_eq!(Vec::from_iter(each.map(|(a, b)| agrees(a, b))), [true, true, false]);
    assert!(inception.look(&samples[1..]).is_err());
    assert!(inception.look(&vec![f32::NAN; shape.size()]).is_err());
}

#[test]
fn the_cpu_gives_pytorchs_logits() {
    PYTORCH.cases.iter().for_each(|case| assert_logits_are_pytorchs(case, None));
}

#[test]
#[ignore = "it takes most of a minute on lavapipe; .ci/inception runs it"]
fn wgsl_gives_pytorchs_logits() {
    let gpu = Gpu::open(Choice::Auto, None).unwrap().expect("an adapter");
    assert_logits_are_pytorchs(&PYTORCH.cases[0], Some(&gpu));
}

#[test]
fn train_labels_the_scores_unofficial_and_a_resumed_run_keeps_them() {
    let folder = folder(usize::MAX);
    let train = |more: &str| run_in(folder.path(), &format!("train set.npy --width 2 {more}"));
    let ran = train("--steps 2 --report-every 2 --out run --inception . --inception-samples 20");
    for part in ["unofficial FID", "20 samples against 8 real", "not the published", "needs 40"] {
        assert!(ran.out.contains(part), "{part}: {}{}", ran.out, ran.err);
    }
    let row = &train("--steps 2 --out run --resume --json").json()["runs"][0];
    assert!(ran.out.contains(&format!("{:.2}", row["unofficial_fid"].as_f64().unwrap())));
    assert!((1.0..=2.0).contains(&row["unofficial_inception_score"].as_f64().unwrap()));

    train("--steps 3 --report-every 2 --out run --resume");
    let csv = std::fs::read_to_string(folder.path().join("run/metrics.csv")).unwrap();
    let last = Vec::from_iter(csv.lines().filter_map(|line| line.rsplit(',').next()));
    assert_eq!(last, ["inception_samples", "", "20", ""]);
}

#[test]
fn what_inception_cannot_do_is_refused_before_training() {
    let folder = folder(5);
    let path = |name: &str| folder.path().join(name);
    save_weights(&path("flat"), 5, |shape, _| *shape = vec![shape.iter().product()]);
    save_weights(&path("nan"), 5, |_, values| values[0] = f32::NAN);
    std::fs::write(path("cut"), &std::fs::read(path("nan")).unwrap()[..2000]).unwrap();
    std::fs::File::create(path("huge")).unwrap().set_len(1 << 29).unwrap();
    std::fs::create_dir(path("empty")).unwrap();
    for (arguments, advice) in [
        ("set.npy --inception .", "it has no `Conv2d_2a_3x3.conv.weight`"),
        ("set.npy --inception flat", "is F32 [864], not F32 [32, 3, 3, 3]"),
        ("set.npy --inception nan", "not finite"),
        ("set.npy --inception cut", "cut: it is not a whole safetensors file"),
        ("set.npy --inception huge", "too large"),
        ("set.npy --inception empty", "model.safetensors: "),
        ("set.npy --inception . --inception-samples 19", "give at least 20"),
        ("set.npy --inception . --inception-samples 1e12", "give at most"),
        ("ring --inception .", "cannot score against the ring"),
    ] {
        let ran = run_in(folder.path(), &format!("train {arguments} --out run"));
        assert!(ran.exit == 2 && ran.err.contains(advice), "{arguments}: {}", ran.err);
        assert!(!path("run/checkpoint.safetensors").exists());
    }
}

/// Answers a request for the model with `file`, or with 404 without one.
fn serve(file: Option<Vec<u8>>) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let is_model =
                request.contains("/timm/inception_v3.tv_in1k/resolve/main/model.safetensors");
            let (status, body) = match &file {
                Some(file) if is_model => (200, &file[..]),
                _ => (404, &[][..]),
            };
            let head = format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    address
}

#[test]
fn the_weights_are_downloaded_once_and_a_failure_names_the_way_round_it() {
    let folder = folder(5);
    let train = |endpoint: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unspiral"));
        command.args("train set.npy --device cpu --inception".split(' ')).current_dir(&folder);
        command.env("HF_ENDPOINT", endpoint).env("HF_HOME", folder.path()).env("NO_PROXY", "*");
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    let refusing = serve(None);
    let error = train(&refusing);
    assert!(error.contains("404") && error.contains("give --inception FOLDER"), "{error}");
    assert!(train(&serve(Some(b"<html>".into()))).contains("sent something else"));
    // The file arrives and is read, as far as the first layer that it lacks.
    let serving = serve(std::fs::read(folder.path().join("model.safetensors")).ok());
    for error in [train(&serving), train(&refusing)] {
        assert!(error.contains("it has no `Conv2d_2a_3x3.conv.weight`"), "{error}");
    }
}
