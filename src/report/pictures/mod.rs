//! Pictures of an analysis, a map and a run, as PNG or SVG.

mod bands;
mod canvas;
mod comparison;
mod game;
mod map;
mod panel;
mod run;
mod scale;
mod spectrum;
pub(super) mod style;

pub use canvas::Picture;
pub use comparison::comparison_picture;
pub use game::spectrum_picture;
pub use map::map_picture;
pub use run::simulation_picture;
pub use spectrum::analysis_picture;
pub use style::Format;

pub(super) use canvas::{Anchor, Point};
pub(super) use map::titled_map;
pub(super) use panel::{Panel, arc};
pub(super) use run::{decades, prediction};
pub(super) use scale::Scale;
