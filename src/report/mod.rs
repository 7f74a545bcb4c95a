//! Results as text, JSON, JUnit, CSV and plots.

mod analysis;
mod claims;
mod derivation;
mod grid;
mod junit;
mod output;
mod plot;
mod training;
mod verification;

pub use analysis::{analysis_text, ranking_text, simulation_text, tuned_text};
pub use claims::claims_page;
pub use derivation::Proof;
pub use junit::finding_junit;
pub use output::{Output, samples_png, samples_text};
pub use training::Training;
pub use verification::{Verdict, Verification};
