//! The scores of generated images.

mod common;

use common::run_in;
use unspiral::formats::{Images, to_npy};
use unspiral::gan::scores::{Moments, Scorer};
use unspiral::gan::{Checkpoint, Config, Data, Recipe, Trainer};
use unspiral::random::Sequence;

const SIDE: usize = 8;
const SIZE: usize = SIDE * SIDE;

/// A set sorted into four classes of noisy stripes: across, down, and along each diagonal.
fn stripes(count: usize, seed: u64) -> Images {
    let mut random = Sequence::new(seed, 0);
    let labels = Vec::from_iter((0..count).map(|i| (4 * i / count) as u32));
    let mut pixels = Vec::new();
    for &label in &labels {
        let phase = random.pick([0, 1, 2, 3]);
        for (y, x) in (0..SIZE).map(|i| (i / SIDE, i % SIDE)) {
            let along = [y, x, x + y, SIDE + x - y][label as usize] + phase;
            pixels.push((random.uniform(0.0, 80.0) + [0.0, 170.0][along / 2 % 2]) as u8);
        }
    }
    let classes = ["across", "down", "rising", "falling"].map(String::from).into();
    Images { shape: [1, SIDE, SIDE], pixels, labels: Some(labels), classes }
}

fn scorer(images: Images) -> Option<Scorer> {
    Scorer::new(&Data::new(images).unwrap()).unwrap()
}

/// Fresh images of the classes; the same blurred; noise; and the first of them again and again.
fn samples(count: usize) -> [Vec<f32>; 4] {
    let fresh =
        Vec::from_iter(stripes(count, 1).pixels.iter().map(|&x| f32::from(x) / 127.5 - 1.0));
    let blur = |i: usize| {
        let beside = [1, SIZE - 1, SIDE, SIZE - SIDE].map(|by| i / SIZE * SIZE + (i + by) % SIZE);
        0.75 * fresh[i] + beside.iter().map(|&j| fresh[j]).sum::<f32>() / 16.0
    };
    let (blurred, mut random) = ((0..fresh.len()).map(blur).collect(), Sequence::new(2, 0));
    let noise = fresh.iter().map(|_| random.uniform(-1.0, 1.0) as f32).collect();
    let collapsed = fresh[..SIZE].repeat(count);
    [fresh, blurred, noise, collapsed]
}

#[test]
fn the_frechet_distance_is_scipys() {
    #[derive(serde::Deserialize)]
    struct Case {
        name: String,
        singular: bool,
        distance: f64,
        sets: [Vec<Vec<f32>>; 2],
    }
    let cases: Vec<Case> = serde_json::from_str(include_str!("data/frechet.json")).unwrap();
    for (Case { name, singular, distance, sets }, rows) in
        cases.iter().flat_map(|case| [1, 7, 100].map(|rows| (case, rows)))
    {
        let [first, second] = sets.each_ref().map(|set| {
            let mut moments = Moments::new(12);
            set.chunks(rows).for_each(|part| moments.add(&part.concat()));
            moments
        });
        // The traces are under 4e4. Centring values of 1e6 with deviations over 10 enlarges a
        // rounding 1e5 times. SciPy takes the roots of up to 12 eigenvalues that are one rounding
        // from zero where a covariance is singular.
        let tolerance =
            4e4 * if *singular { 12.0 * f64::EPSILON.sqrt() } else { 1e5 * f64::EPSILON };
        for found in [first.distance(&second), second.distance(&first)].map(Result::unwrap) {
            assert!((found - distance).abs() <= tolerance, "{name}: {found}, not {distance}");
        }
    }
    let moments = |features, values: &[f32]| {
        let mut moments = Moments::new(features);
        moments.add(values);
        moments
    };
    for wrong in [moments(1, &[1.0]), moments(1, &[1.0, f32::NAN]), moments(2, &[1.0; 4])] {
        assert!(moments(1, &[0.0, 1.0]).distance(&wrong).is_err());
    }
}

#[test]
fn real_images_rank_above_blurred_ones_and_those_above_noise_and_a_collapse() {
    let scorer = scorer(stripes(1200, 0)).unwrap();
    let baseline = scorer.baseline();
    assert!(baseline.samples == 300 && baseline.accuracy > Some(0.95), "{baseline:?}");
    let scores = samples(300).map(|samples| scorer.score(&samples).unwrap());
    let [fresh, blurred, noise, collapsed] = scores.each_ref().map(|s| s.frechet_distance.unwrap());
    let floor = baseline.floor.frechet_distance.unwrap();
    assert!(fresh.max(floor) < blurred && blurred < noise.min(collapsed), "{floor} {scores:?}");

    let [fresh, blurred, noise, collapsed] = scores.each_ref().map(|s| s.classifier_score.unwrap());
    assert!(fresh <= 4.0 && fresh > blurred && blurred > noise && noise > collapsed, "{scores:?}");
    assert_eq!(scores[3].class_histogram, Some(vec![300, 0, 0, 0]));
    assert!(scores[0].class_histogram.iter().flatten().all(|&count| count > 60));

    assert!(scorer.score(&[0.0; 299 * SIZE]).is_err());
    assert_eq!(scorer.score(&[f32::NAN; 300 * SIZE]).unwrap(), Default::default());
}

#[test]
fn without_two_classes_there_is_a_distance_and_nothing_else() {
    for labels in [None, Some(vec![3; 1200]), Some((0..1200).collect())] {
        let scorer = scorer(Images { labels, ..stripes(1200, 0) }).unwrap();
        let baseline = scorer.baseline();
        assert_eq!((baseline.accuracy, baseline.training_steps), (None, 0));
        let [fresh, blurred, noise, collapsed] = samples(300).map(|samples| {
            let scores = scorer.score(&samples).unwrap();
            assert_eq!((scores.classifier_score, scores.class_histogram), (None, None));
            scores.frechet_distance.unwrap()
        });
        assert!(fresh < blurred && blurred < noise.min(collapsed));
    }
}

#[test]
fn labels_that_mean_nothing_give_the_accuracy_of_a_guess() {
    let mut random = Sequence::new(3, 0);
    let labels = Some((0..600).map(|_| random.pick([0, 1, 2, 3])).collect());
    let scorer = scorer(Images { labels, ..stripes(600, 0) }).unwrap();
    // Four standard errors of 150 guesses among four.
    assert!((scorer.baseline().accuracy.unwrap() - 0.25).abs() < 0.15);
}

#[test]
fn sets_of_any_size_are_scored_from_eight_images() {
    assert!(scorer(stripes(7, 0)).is_none() && Scorer::new(&Data::RING).unwrap().is_none());
    for shape in [[1, 4, 4], [3, 4, 256], [3, 41, 5], [1, 256, 256]] {
        let pixels = vec![9; 8 * shape.iter().product::<usize>()];
        let scorer = scorer(Images { shape, pixels, ..stripes(8, 0) }).unwrap();
        assert_eq!(scorer.baseline().samples, 2);
        assert!(scorer.baseline().floor.frechet_distance.unwrap() < 1e-6, "{shape:?}");
    }
}

#[test]
fn a_run_scores_the_same_in_any_batch_and_keeps_its_scores_in_a_checkpoint() {
    let data = Data::new(stripes(40, 0)).unwrap();
    let (own, folder) = (Scorer::new(&data).unwrap().unwrap(), tempfile::tempdir().unwrap());
    let [mut both, mut second] = [(0, 2), (1, 1)].map(|(seed, runs)| {
        let config = Config { seed, runs, width: 4, ..Recipe::usual(&data).config(data.clone()) };
        let mut trainer = Trainer::new(&config, None).unwrap();
        trainer.score(&own).unwrap();
        trainer.advance(5).unwrap();
        trainer
    });
    let runs = both.score(&own).unwrap().to_vec();
    assert!(runs[1].step == 5 && runs[0].scores != runs[1].scores);
    assert_eq!(second.score(&scorer(stripes(40, 0)).unwrap()).unwrap(), &runs[1..]);
    assert!(second.score(&scorer(stripes(40, 1)).unwrap()).is_err());

    let path = folder.path().join("checkpoint");
    both.checkpoint().unwrap().save(&path).unwrap();
    let saved = Checkpoint::load(&path).unwrap().with_settings(both.config()).unwrap();
    assert_eq!(Trainer::resume(saved, None).unwrap().history(), both.history());
}

/// A folder with `set/`, which holds 40 labelled images, `plain.npy` without labels, and `few.npy`.
fn folder() -> tempfile::TempDir {
    let (folder, images) = (tempfile::tempdir().unwrap(), stripes(40, 0));
    for (i, pixels) in images.pixels.chunks(SIZE).enumerate() {
        let class = folder.path().join("set").join(&images.classes[i / 10]);
        std::fs::create_dir_all(&class).unwrap();
        let (path, side) = (class.join(format!("{i}.png")), SIDE as u32);
        image::save_buffer(path, pixels, side, side, image::ColorType::L8).unwrap();
    }
    for (name, count) in [("plain.npy", 40), ("few.npy", 7)] {
        let bytes = to_npy(&[count as u64, 1, 8, 8], &samples(count)[0]).unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

#[test]
fn train_reports_scores_as_text_json_and_csv() {
    let folder = folder();
    let train = |more: &str| run_in(folder.path(), &format!("train {more} --width 4 --steps 2"));
    let csv = |name: &str| {
        let text = std::fs::read_to_string(folder.path().join(name).join("metrics.csv")).unwrap();
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(',').map(String::from))))
    };
    let report = train("set --runs 2 --json --out set-run").json();
    let (run, rows) = (&report["runs"][1], csv("set-run"));
    let columns = "frechet_distance classifier_score class_0 class_1 class_2 class_3";
    assert_eq!((rows.len(), rows[0][6..].join(" ")), (5, columns.into()));
    assert_eq!(rows[4][6].parse().ok(), run["frechet_distance"].as_f64());
    assert_eq!(rows[4][11], run["class_histogram"][3].to_string());
    assert_eq!(report["classifier"]["classes"][2], "falling");
    let text = train("set --seed 1 --threads 1").out;
    let distance = format!("{:.3}", run["frechet_distance"].as_f64().unwrap());
    for part in [&distance, "held-out accuracy", "falling", "real", "mostly noise"] {
        assert!(text.contains(part), "{part}: {text}");
    }

    let ran = train("set --optimizer sgd:lr=1e20 --json --out lost");
    assert_eq!(ran.json()["runs"][0].get("frechet_distance"), Some(&serde_json::Value::Null));
    assert!(ran.exit == 1 && csv("lost")[2][6..] == [""; 6]);

    assert!(train("plain.npy --out plain").out.contains("random weights"));
    assert_eq!(csv("plain")[0][6..], ["frechet_distance"]);
    assert!(train("few.npy").err.contains("no scores, which need at least 8 images"));
    assert!(train("set --no-scores --json").json().get("classifier").is_none());
}
