//! Runs the table of `unspiral verify` under `cargo test`.
//!
//! Without an adapter, the checks that need one show as ignored. With `UNSPIRAL_REQUIRE_ADAPTER`
//! set, they fail instead.

use libtest_mimic::{Arguments, Trial};
use unspiral::gpu::{Choice, Gpu, INSTALL_LAVAPIPE};
use unspiral::suite::{Options, select};

fn main() -> std::process::ExitCode {
    let mut arguments = Arguments::from_args();
    // A check uses every core, and the largest take over a gigabyte each.
    arguments.test_threads.get_or_insert(1);
    let gpu = Gpu::open(Choice::Auto, None).expect("the adapter opens");
    let is_optional = std::env::var_os("UNSPIRAL_REQUIRE_ADAPTER").is_none();
    match &gpu {
        _ if arguments.list => {}
        Some(gpu) => eprintln!("adapter: {}", gpu.description()),
        None => eprintln!("no adapter, so no WGSL is verified; {INSTALL_LAVAPIPE}"),
    }
    let trials = select(&[], &Options::default()).expect("the table").into_iter().map(|check| {
        let (gpu, id) = (gpu.clone(), check.id.clone());
        let is_ignored = check.needs_adapter() && gpu.is_none() && is_optional;
        let run = move || match check.run(&Options::default(), gpu.as_ref()) {
            outcome if outcome.status.is_success() => Ok(()),
            outcome => Err(format!("{}: {}", outcome.status.name(), outcome.message).into()),
        };
        Trial::test(id, run).with_ignored_flag(is_ignored)
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
