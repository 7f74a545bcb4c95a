use super::jacobians::read;
use super::*;
use half::{bf16, f16};

const SINGLE: f64 = f32::EPSILON as f64;

/// Sixteen numbers of several sizes that fill an f64.
fn full() -> Vec<f64> {
    (1..=16).map(|i| f64::from(i * i).sin() / f64::from(i)).collect()
}

fn of_text<T>(values: &[T], spell: impl Fn(&T) -> String) -> f64 {
    let row = |row: &[T]| row.iter().map(&spell).collect::<Vec<_>>().join(",") + "\n";
    read(values.chunks(values.len().isqrt()).map(row).collect::<String>()).unwrap().rounding
}

fn of_doubles(values: &[f64]) -> f64 {
    read(doubles(&format!("{0}, {0}", values.len().isqrt()), values)).unwrap().rounding
}

fn of_singles(values: &[f64]) -> f64 {
    let data = bytes(values, |x| (x as f32).to_le_bytes());
    read(npy("<f4", &format!("{0}, {0}", values.len().isqrt()), false, &data)).unwrap().rounding
}

#[test]
fn plainly_exact_entries_carry_none() {
    let grid = |steps: f64| full().iter().map(|x| (x * steps).round() / steps).collect::<Vec<_>>();
    for values in
        [vec![0.0; 4], vec![1.0, -16_777_215.0, 3.0, 0.0], grid(4.0), grid(256.0), grid(2048.0)]
    {
        assert_eq!(
            [of_doubles(&values), of_singles(&values), of_text(&values, f64::to_string)],
            [0.0; 3]
        );
    }
    assert_eq!(of_doubles(&[1.0 + SINGLE, 1.0, -1.0, 0.0]), 0.0);
}

#[test]
fn a_narrow_type_is_seen_however_it_was_saved() {
    let singles: Vec<_> = full().iter().map(|&x| x as f32).collect();
    let widened: Vec<_> = singles.iter().map(|&x| f64::from(x)).collect();
    assert_eq!([of_singles(&full()), of_singles(&[0.1]), of_doubles(&widened)], [SINGLE; 3]);
    assert_eq!(of_text(&singles, f32::to_string), SINGLE);
    for digits in [8, 11, 15, 18] {
        assert_eq!(of_text(&widened, |x| format!("{x:.digits$e}")), SINGLE, "{digits}");
    }
    let halves: Vec<_> = full().into_iter().map(|x| f16::from_f64(x).to_f64()).collect();
    let brains: Vec<_> = full().into_iter().map(|x| bf16::from_f64(x).to_f64()).collect();
    assert_eq!([of_doubles(&halves), of_singles(&brains)], [1.0 / 1024.0, 1.0 / 128.0]);
    let tenth = npy("<f2", "1, 1", false, &f16::from_f64(0.1).to_le_bytes());
    assert_eq!(read(tenth).unwrap().rounding, 1.0 / 1024.0);
}

#[test]
fn text_that_was_cut_carries_its_digits() {
    for (digits, rounding) in [(4, 5e-5), (5, 5e-6), (7, 5e-8), (8, 5e-9), (11, 5e-12)] {
        assert_eq!(of_text(&full(), |x| format!("{x:.digits$e}")), rounding);
    }
    assert_eq!(of_text(&full(), |x| format!("{x:.6}")), 5e-6);
}

#[test]
fn typed_decimals_and_thin_evidence_carry_only_an_f64s() {
    assert_eq!([of_doubles(&full()), of_text(&full(), f64::to_string)], [f64::EPSILON; 2]);
    assert_eq!(of_text(&full(), |x| format!("{x:.3e}")), f64::EPSILON);
    for text in
        ["0.1,1\n-1,0.3", "1.00001,0.99999\n-1.00002,1e-9", "1.2345,1\n-1,0.1", "-1e-9,1\n-1,0"]
    {
        assert_eq!(read(text).unwrap().rounding, f64::EPSILON, "{text}");
    }
    let mut mixed: Vec<_> = (1..=400).map(|i| f64::from((f64::from(i).sin()) as f32)).collect();
    mixed[399] = 1.0 / 3.0;
    assert_eq!(of_text(&mixed, f64::to_string), f64::EPSILON);
}
