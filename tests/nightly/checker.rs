//! The checker that stays on the device, through the library.

use std::time::Duration;
use unspiral::conformance::{Case, Checker, LONG_CASE, Resident, Station};
use unspiral::conformance::{long_stream_cases, stream_cases};
use unspiral::gpu::{Choice, Gpu, Kernel};
use unspiral::rules::{METHODS, method};
use unspiral::{Error, Spec};

fn open() -> Gpu {
    Gpu::open(Choice::Auto, None).unwrap().unwrap()
}

fn case(spec: &str) -> Case {
    format!("{spec}/steps=1+2/elements=0+5000/key=7").parse().unwrap()
}

/// A case of one tile is rechecked whole: its inputs, its results and its worst share. These run
/// over several batches, and across 2^32 within a case.
pub fn device_and_host_agree_on_every_element_of_every_rule() {
    let gpu = open();
    for method in METHODS {
        let station = Station::new(&gpu, method, None, None).unwrap();
        let cases = (0..8).flat_map(|seed| stream_cases(method, seed, 0..1, 70).unwrap());
        let tally = station
            .run(cases.map(|case| Case { elements: (1 << 32) - 150..(1 << 32) + 151, ..case }));
        assert_eq!(
            (station.checker(), tally.rechecked),
            (Checker::Device, 8 * 70 * 301),
            "{tally:?}"
        );
        assert_eq!(tally.passed().unwrap().element_steps, 8 * 70 * 301);
    }
}

/// Only a GPU is given such cases by default.
pub fn the_longest_case_of_the_largest_rule_passes() {
    let (gpu, largest) = (open(), METHODS.iter().max_by_key(|rule| rule.state.len()).unwrap());
    let cases = long_stream_cases(largest, 0, 1 << 40..(1 << 40) + LONG_CASE + 1, 2, LONG_CASE);
    let tally = Station::new(&gpu, largest, None, None).unwrap().run(cases.unwrap());
    assert_eq!(tally.rechecked, 2 * 2049, "{tally:?}");
    assert_eq!(tally.passed().unwrap().element_steps, 2 * (LONG_CASE + 1));
}

pub fn what_wgsl_leaves_open_is_undecided_on_the_device_too() {
    let gpu = open();
    for case in ["sgd:lr=1e30", "rmsprop:lr=1,eps=0", "adam:lr=1e30"].map(case) {
        let method = case.spec.method();
        let resident = Resident::new(&gpu, method, None).unwrap().unwrap();
        let kernel = Kernel::new(&gpu, method).unwrap();
        let outcome = resident.run_alone(&kernel, Spec::coefficients, [case]).passed();
        assert!(matches!(outcome, Err(Error::Undecided(_))), "{outcome:?}");
    }
}

/// A device that flushes would read the subnormal as zero, and one that assumes finite numbers
/// might compare a NaN in any way.
pub fn a_nan_or_a_subnormal_that_should_be_zero_is_rejected() {
    let (gpu, momentum) = (open(), method("momentum").unwrap());
    let resident = Resident::new(&gpu, momentum, None).unwrap().unwrap();
    for (bits, shown) in [(1_u32, "1e-45"), (0x7fc0_0000, "NaN"), (0xff80_0000, "-inf")] {
        let wrong = format!(
            "let bits = bitcast<u32>(buffer);
            let is_zero = ((bitcast<u32>(grads[i]) | bitcast<u32>(m[i])) << 1u) == 0u;
            m[i] = bitcast<f32>(select(bits, {bits}u, is_zero));"
        );
        let source = momentum.wgsl().replace("m[i] = buffer;", &wrong);
        let kernel = Kernel::from_source(&gpu, momentum, &source).unwrap();
        let tally =
            resident.run_alone(&kernel, Spec::coefficients, [case("momentum:lr=1,beta=0.5")]);
        let Err(Error::Rejected(why)) = tally.passed() else { panic!("{shown} passed") };
        assert!(
            why.contains("at step 1") && why.contains(&format!("] is {shown}, outside")),
            "{why}"
        );
    }
}

pub fn a_timeout_or_a_refused_buffer_is_no_pass_then_or_later() {
    let sgd = method("sgd").unwrap();
    let long = Case { steps: 1..65, elements: 0..1 << 22, ..case("sgd:lr=0.1") };
    for checker in [Checker::Device, Checker::Host] {
        let gpu = open();
        gpu.has_sound_f64().unwrap();
        let hasty =
            Station::new(&gpu.with_timeout(Duration::from_nanos(1)), sgd, Some(checker), None);
        let Err(Error::Device(why)) = hasty.unwrap().run([long.clone()]).passed() else { panic!() };
        assert!(why.contains("did not answer"), "{why}");
        assert!(matches!(Station::new(&gpu, sgd, Some(checker), None), Err(Error::Device(_))));

        let gpu = open();
        let station = Station::new(&gpu, sgd, Some(checker), None).unwrap();
        drop(gpu.storage(1 << 50));
        let tally = station.run([case("sgd:lr=0.1")]);
        assert_eq!(tally.coverage.element_steps, 0);
        assert!(matches!(tally.passed(), Err(Error::Device(_))));
    }
}
