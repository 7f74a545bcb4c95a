//! JUnit XML, in which a check that could not be decided is an error.

use crate::error::{Error, Result};
use crate::kernel;
use crate::suite::Status;
use crate::trace::{Finding, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

/// The check of the trace called `name`, as one test case.
///
/// # Errors
/// [`Error::Input`] if a message cannot be written as XML.
pub fn finding_junit(name: &str, finding: &Finding) -> Result<String> {
    let claim = format!("{name} is {}", finding.optimizer);
    one_case("traces", &claim, (finding.verdict, Status::Tested), &finding.explanation)
}

/// The check of the shader called `name`, as one test case.
///
/// # Errors
/// As [`finding_junit`].
pub fn kernel_junit(name: &str, finding: &kernel::Finding) -> Result<String> {
    let claim = format!("{} in {name} is {}", finding.entry, finding.optimizer);
    let is_proved = finding.evidence.contains(&kernel::Evidence::Proof);
    let success = if is_proved { Status::Proved } else { Status::Tested };
    one_case("kernels", &claim, (finding.verdict, success), &finding.explanation)
}

fn one_case(
    class: &str,
    claim: &str,
    (verdict, success): (Verdict, Status),
    explanation: &str,
) -> Result<String> {
    let status = match verdict {
        Verdict::Pass => success,
        Verdict::Fail => Status::Failed,
        Verdict::Inconclusive => Status::Inconclusive,
    };
    let mut suite = TestSuite::new(class);
    suite.add_test_case(test_case(claim, class, status, explanation, &[]));
    document("unspiral check", [suite])
}

pub(super) fn document(name: &str, suites: impl IntoIterator<Item = TestSuite>) -> Result<String> {
    let written = Report::new(name).add_test_suites(suites).to_string();
    written.map_err(|cause| Error::Input(format!("no JUnit report: {cause}")))
}

pub(super) fn test_case(
    name: &str,
    class: &str,
    status: Status,
    message: &str,
    details: &[String],
) -> TestCase {
    let mut ending = match status {
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Skipped => TestCaseStatus::skipped(),
        _ => TestCaseStatus::success(),
    };
    ending.set_message(message);
    let mut case = TestCase::new(name, ending);
    let lines = details
        .iter()
        .fold(format!("{}: {message}", status.name()), |text, line| text + "\n" + line);
    case.set_classname(class).set_system_out(lines);
    case
}
