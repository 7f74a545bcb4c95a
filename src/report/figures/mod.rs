//! The talks' analytic figures, drawn from what the rules and the analysis compute.

mod comparison;
mod dirac;
mod loci;
mod spirals;
mod table;
mod weights;

use super::pictures::Picture;
use crate::analysis::Scheme;
use crate::dynamics::Order;
use crate::error::Result;
use rayon::prelude::*;

/// One of the talks' figures.
#[derive(Debug)]
pub struct Figure {
    /// The stem of its files' names.
    pub name: &'static str,
    /// What it shows, in a sentence.
    pub caption: &'static str,
    /// The drawing.
    pub picture: Picture,
}

type Draw = fn() -> Result<Picture>;

const ALL: [(&str, Draw, &str); 7] = [
    ("spirals", spirals::draw, "The path of each method on the bilinear game."),
    ("bilinear-table", table::draw, "Which updates converge on the bilinear game."),
    ("eigenvalues", loci::draw, "How the roots of heavy ball move in the unit disc with the step."),
    ("weights", weights::draw, "The weight of each past gradient in the update of step 50."),
    ("dirac-gan", dirac::paths, "Three methods on Dirac-GAN, beside their predicted rates."),
    ("complex-beta", dirac::map, "The spectral radius on Dirac-GAN over every complex momentum."),
    ("comparison", comparison::draw, "Tuned methods, from cooperative to adversarial games."),
];

/// The figures of `unspiral figures`, which `docs/figures.md` describes.
///
/// # Errors
/// [`Error::Undecided`](crate::Error::Undecided) if an eigensolver fails.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// for figure in unspiral::report::figures()? {
///     figure.picture.save(&folder.path().join(figure.name).with_extension("svg"))?;
/// }
/// assert!(folder.path().join("spirals.svg").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn figures() -> Result<Vec<Figure>> {
    let figure =
        |(name, draw, caption): (_, Draw, _)| Ok(Figure { name, caption, picture: draw()? });
    ALL.into_par_iter().map(figure).collect()
}

/// The scheme in which every player has the optimizer `spec`.
fn scheme(spec: &str, order: Order) -> Result<Scheme> {
    Ok(Scheme::new([spec.parse()?], order))
}
