//! Checks as a JUnit file, which CI servers show as tests.

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, SerializeError, TestCaseStatus, TestSuite};

use crate::escape::{printable, printable_lines};

/// One test case.
#[derive(Clone, Debug)]
pub struct JunitCase {
    suite: String,
    name: String,
    result: Standing,
    detail: String,
}

#[derive(Clone, Copy, Debug)]
enum Standing {
    Passed,
    Skipped,
    Fault(NonSuccessKind),
}

impl JunitCase {
    /// A check that was carried out. The first line of `detail` is the message of a failure.
    pub fn new(suite: impl Into<String>, name: impl Into<String>, passed: bool, detail: impl Into<String>) -> Self {
        let result = if passed { Standing::Passed } else { Standing::Fault(NonSuccessKind::Failure) };
        Self { suite: suite.into(), name: name.into(), result, detail: detail.into() }
    }

    /// A check that gave no answer. It counts as an error, never as a pass.
    pub fn unanswered(suite: impl Into<String>, name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { result: Standing::Fault(NonSuccessKind::Error), ..Self::new(suite, name, false, detail) }
    }

    /// A check that neither passes nor fails the whole.
    pub fn skipped(suite: impl Into<String>, name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { result: Standing::Skipped, ..Self::new(suite, name, false, detail) }
    }

    fn case(&self) -> quick_junit::TestCase {
        let detail = printable_lines(&self.detail);
        let mut status = match self.result {
            Standing::Passed => TestCaseStatus::success(),
            Standing::Skipped => TestCaseStatus::skipped(),
            Standing::Fault(kind) => TestCaseStatus::non_success(kind),
        };
        status.set_message(detail.lines().next().unwrap_or_default()).set_description(&detail);
        let mut case = quick_junit::TestCase::new(printable(&self.name), status);
        case.set_classname(printable(&self.suite));
        if matches!(self.result, Standing::Passed) {
            case.set_system_out(detail);
        }
        case
    }
}

pub fn render(title: &str, checks: &[JunitCase]) -> Result<String, SerializeError> {
    let mut suites: IndexMap<&str, TestSuite> = IndexMap::new();
    for check in checks {
        let suite = suites.entry(&check.suite).or_insert_with(|| TestSuite::new(printable(&check.suite)));
        suite.add_test_case(check.case());
    }
    Report::new(format!("adioss: {}", printable(title))).add_test_suites(suites.into_values()).to_string()
}
