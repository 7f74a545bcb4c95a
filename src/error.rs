//! The crate's one error type.

use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no answer. Each message names the input, the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is malformed or out of range.
    #[error("{0}")]
    Input(String),
    /// A file could not be read or written, or does not hold what it should.
    #[error("{}: {cause}; {advice}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What to do about it.
        advice: &'static str,
        /// What went wrong.
        #[source]
        cause: Cause,
    },
    /// A check found a value outside what is allowed.
    #[error("{0}")]
    Rejected(String),
    /// The question could not be decided. This says nothing about the optimizer.
    #[error("{0}")]
    Undecided(String),
    /// The device that was asked for is missing.
    #[error("{0}")]
    NoDevice(String),
    /// The device or its driver failed, so the work did not run.
    #[error("the device failed: {0}")]
    Device(String),
}

/// An error from another library.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    /// An [`Error::File`].
    pub fn file(path: &Path, cause: impl Into<Cause>, advice: &'static str) -> Self {
        Self::File { path: path.to_owned(), advice, cause: cause.into() }
    }

    /// This error with `place` in front of its message.
    #[must_use]
    pub fn within(mut self, place: &str) -> Self {
        if let Self::Input(message) | Self::Rejected(message) | Self::Undecided(message) = &mut self
        {
            *message = format!("{place}: {message}");
        }
        self
    }
}

/// Returns the error variant `$kind`, with a formatted message, unless `$condition` holds.
/// State the condition as what must be true, so that NaN fails it.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::error::Error::$kind(format!($($message)+))),
        }
    };
}
pub(crate) use ensure;

/// The end of a message about an unknown word: the nearest of `known`, or all of them.
pub(crate) fn suggest(word: &str, known: &[&str]) -> String {
    // Jaro-Winkler favours a shared prefix; 0.75 admits a swapped or a missing letter.
    let score = |candidate: &str| strsim::jaro_winkler(word, candidate);
    let nearest = known.iter().rev().max_by(|a, b| score(a).total_cmp(&score(b)));
    let all = known.join(", ");
    match nearest.filter(|nearest| score(nearest) >= 0.75) {
        Some(nearest) => format!("did you mean `{nearest}`? The choices are {all}"),
        None => format!("use one of {all}"),
    }
}
