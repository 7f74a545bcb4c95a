//! Results as text, JSON, JUnit, CSV and plots.

mod plot;
mod training;
mod verification;

pub use plot::{samples_png, samples_text};
pub use training::{Output, Training};
pub use verification::{Verdict, Verification};
