//! The arguments that name a game and say how it is played.

use std::path::{Path, PathBuf};
use unspiral::analysis::{Problem, Scheme};
use unspiral::formats::{parse_spectrum, read_jacobian, read_spectrum};
use unspiral::rules::Pattern;
use unspiral::{Error, Result};

#[derive(clap::Args)]
#[group(skip)]
#[command(group(clap::ArgGroup::new("source").required(true).args(["jacobian", "spectrum", "game"])))]
pub struct Game {
    /// The Jacobian of the joint gradient: npy, npz, CSV or other delimited text, or Matrix Market
    #[arg(long, value_name = "FILE")]
    jacobian: Option<PathBuf>,
    /// Each player's number of parameters, in the Jacobian's order
    #[arg(long, value_name = "N,M", value_delimiter = ',', conflicts_with_all = ["spectrum", "game"])]
    players: Vec<usize>,
    /// The Jacobian's eigenvalues, such as `0.1+1i,0.1-1i,2`, or a file of them
    #[arg(long, value_name = "LIST|FILE", allow_hyphen_values = true)]
    spectrum: Option<String>,
    /// bilinear:kappa=K, quadratic:alpha=A,kappa=K or dirac-gan
    #[arg(long, value_name = "NAME")]
    game: Option<String>,
    /// Take a file's numbers as exact, whatever precision they seem to have been stored in
    #[arg(long)]
    exact: bool,
}

impl Game {
    /// The game, and what its file has to say about it.
    pub fn load(&self) -> Result<(Problem, Vec<String>)> {
        let rounded =
            |problem: Problem, rounding| problem.rounded(if self.exact { 0.0 } else { rounding });
        if let Some(path) = &self.jacobian {
            let file = read_jacobian(path)?;
            let players = if self.players.is_empty() {
                file.players.as_deref()
            } else {
                Some(&self.players[..])
            };
            let problem = Problem::from_jacobian(file.matrix, players)
                .map_err(|error| error.within(&path.display().to_string()))?;
            return Ok((rounded(problem, file.rounding), file.notes));
        }
        let Some(text) = &self.spectrum else {
            return Ok((self.game.as_deref().unwrap_or_default().parse()?, Vec::new()));
        };
        let path = Path::new(text);
        let file = match parse_spectrum(text) {
            Ok(values) => return Ok((Problem::from_spectrum(values)?, Vec::new())),
            Err(_) if path.exists() => read_spectrum(path)?,
            Err(error) => {
                let cause = format!("--spectrum is neither a file that exists nor a list: {error}");
                return Err(Error::Input(cause));
            }
        };
        let problem = rounded(Problem::from_spectrum(file.values)?, file.rounding);
        Ok((if file.is_partial { problem.partial() } else { problem }, file.notes))
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Play {
    /// Once for every player, or once for each in turn, as in `momentum:lr=0.1,beta=-0.5`
    #[arg(long, value_name = "SPEC", required = true)]
    optimizer: Vec<String>,
    /// simultaneous, alternating, alternating:4,1 or extragradient
    #[arg(long, default_value = "simultaneous")]
    pub order: String,
    /// Analyse an Adam-like rule with its sqrt(v) + eps frozen at this number
    #[arg(long, value_name = "S")]
    pub scaling: Option<f64>,
}

impl Play {
    pub fn scheme(&self) -> Result<Scheme> {
        let specs = self.optimizer.iter().map(|spec| spec.parse()).collect::<Result<_>>()?;
        Ok(Scheme { specs, order: self.order.parse()?, scaling: self.scaling })
    }

    pub fn patterns(&self) -> Result<Vec<Pattern>> {
        self.optimizer.iter().map(|pattern| pattern.parse()).collect()
    }
}
