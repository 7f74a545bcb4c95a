//! Results as text, JSON, JUnit, CSV and plots.

mod claims;
mod derivation;
mod junit;
mod plot;
mod training;
mod verification;

pub use claims::claims_page;
pub use derivation::Proof;
pub use junit::finding_junit;
pub use plot::{samples_png, samples_text};
pub use training::{Output, Training};
pub use verification::{Verdict, Verification};
