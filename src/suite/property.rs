//! Seeded runs of proptest and quickcheck, and the test that a checker can fail.

use crate::error::{Error, Result, ensure};
use crate::random::mix;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestError, TestRng, TestRunner};
use quickcheck::{Gen, QuickCheck, Testable};
use std::cell::RefCell;

/// What `test` returns on each of `cases` values of `strategy`. A failure is shrunk first.
pub(super) fn sample<S: Strategy, T>(
    seed: u64,
    cases: u32,
    strategy: S,
    test: impl Fn(S::Value) -> Result<T>,
) -> Result<Vec<T>> {
    let config = Config {
        cases,
        max_shrink_iters: 256,
        max_local_rejects: 100 * cases,
        failure_persistence: None,
        ..Config::default()
    };
    let key: Vec<u8> = (0..4).flat_map(|word| mix(seed, word).to_le_bytes()).collect();
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &key));
    let (results, undecided) = (RefCell::new(Vec::new()), RefCell::new(None));
    let outcome = runner.run(&strategy, |value| {
        match test(value) {
            Ok(result) => results.borrow_mut().push(result),
            Err(error @ Error::Undecided(_)) => *undecided.borrow_mut() = Some(error),
            Err(error) => return Err(TestCaseError::fail(error.to_string())),
        }
        Ok(())
    });
    match outcome {
        Ok(()) => undecided.into_inner().map_or(Ok(results.into_inner()), Err),
        Err(TestError::Fail(why, value)) => Err(Error::Rejected(format!("{why}; at {value:?}"))),
        Err(TestError::Abort(why)) => Err(Error::Undecided(format!("too few cases: {why}"))),
    }
}

/// Requires `law` to hold on `cases` values.
pub(super) fn holds(seed: u64, cases: u32, law: impl Testable) -> Result<()> {
    let mut runner = QuickCheck::new()
        .rng(Gen::from_size_and_seed(100, seed))
        .tests(cases.into())
        .max_tests(100 * u64::from(cases));
    let passed = runner.quicktest(law).map_err(|result| Error::Rejected(format!("{result:?}")))?;
    ensure!(passed == u64::from(cases), Undecided, "only {passed} of {cases} cases were usable");
    Ok(())
}

/// Requires that `outcome`, a checker's verdict on the wrong input `what`, is a rejection, and
/// returns its reason.
pub(super) fn rejection<T>(what: &str, outcome: Result<T>) -> Result<String> {
    match outcome {
        Err(Error::Rejected(why)) => Ok(why),
        Err(other) => Err(other.within(what)),
        Ok(_) => Err(Error::Rejected(format!("the check passes {what}, so it proves nothing"))),
    }
}

/// Requires that most of `verdicts` on the wrong input `what` are rejections, and counts those.
pub(super) fn mostly_rejected(
    what: &str,
    verdicts: impl IntoIterator<Item = bool>,
) -> Result<usize> {
    let (rejected, passed): (Vec<_>, Vec<_>) = verdicts.into_iter().partition(|&rejected| rejected);
    let (rejected, passed) = (rejected.len(), passed.len());
    ensure!(rejected > passed, Rejected, "{what} passes {passed} cases and fails only {rejected}");
    Ok(rejected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_follows_its_seed_and_a_failure_is_shrunk() {
        let draw = |seed| sample(seed, 8, 0..1000, Ok).unwrap();
        assert_eq!((draw(1).len(), draw(1) == draw(1), draw(1) == draw(2)), (8, true, false));
        let small = |n: i32| if n < 17 { Ok(()) } else { Err(Error::Rejected("large".into())) };
        assert_eq!(sample(0, 8, 0..1000, small).unwrap_err().to_string(), "large; at 17");
    }

    #[test]
    fn a_checker_that_cannot_fail_is_itself_rejected() {
        assert!(rejection("x", Ok(())).is_err());
        assert!(rejection::<()>("x", Err(Error::Undecided(String::new()))).is_err());
        assert!(mostly_rejected("x", [true, false]).is_err() && mostly_rejected("x", []).is_err());
    }
}
