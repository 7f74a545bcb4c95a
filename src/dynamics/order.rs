//! Who moves when. An order is a list of moves, which both analytic games and GANs follow.

use crate::error::{Error, Result, ensure, suggest};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

/// The most steps that one player may take in a round. GAN recipes use up to about five.
const MOST_STEPS: u32 = 100;

/// The order of play.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// Every player steps from the same point.
    Simultaneous,
    /// Players step in turn, each seeing the earlier ones' new values. The list gives each
    /// player's steps in a round; an empty one means one each.
    Alternating(Vec<u32>),
    /// Everyone takes a look-ahead step, and then steps from the old point with the gradient found
    /// there. The look-ahead's state is discarded, and t advances once.
    Extragradient,
}

/// One action in a round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    /// These players take their gradients at the current point.
    Gradient(Range<usize>),
    /// A player steps with its latest gradient. Its step number is `(round - 1) * of + nth`.
    Update {
        /// Who steps.
        player: usize,
        /// Which of its steps in this round it is, from 1.
        nth: u32,
        /// How many steps it keeps in a round.
        of: u32,
    },
    /// Every player's parameters and state are put aside.
    Save,
    /// What was put aside is brought back. Gradients stay.
    Restore,
}

impl Order {
    /// Players step in turn, once each.
    pub const ALTERNATING: Self = Self::Alternating(Vec::new());

    /// One round among `players` players.
    ///
    /// # Errors
    /// [`Error::Input`] unless an alternation gives each player from 1 to 100 steps.
    pub fn moves(&self, players: usize) -> Result<Vec<Move>> {
        let together = || {
            let updates = (0..players).map(|player| Move::Update { player, nth: 1, of: 1 });
            std::iter::once(Move::Gradient(0..players)).chain(updates)
        };
        Ok(match self {
            Self::Simultaneous => together().collect(),
            Self::Extragradient => {
                let mut moves = vec![Move::Save];
                moves.extend(together());
                let second_gradient = moves.len();
                moves.extend(together());
                moves.insert(second_gradient + 1, Move::Restore);
                moves
            }
            Self::Alternating(steps) => {
                let steps = if steps.is_empty() { &vec![1; players] } else { steps };
                ensure!(
                    steps.len() == players && steps.iter().all(|n| (1..=MOST_STEPS).contains(n)),
                    Input,
                    "order `{self}`: give each of the {players} players 1 to {MOST_STEPS} steps"
                );
                let turn = |(player, &of): (usize, &u32)| {
                    (1..=of).flat_map(move |nth| {
                        [Move::Gradient(player..player + 1), Move::Update { player, nth, of }]
                    })
                };
                steps.iter().enumerate().flat_map(turn).collect()
            }
        })
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        match lower.split_once(':').map_or((&*lower, None), |(name, list)| (name, Some(list))) {
            ("simultaneous", None) => Ok(Self::Simultaneous),
            ("extragradient", None) => Ok(Self::Extragradient),
            ("alternating", None) => Ok(Self::ALTERNATING),
            ("alternating", Some(list)) => {
                let steps: Result<_, _> = list.split(',').map(|n| n.trim().parse()).collect();
                steps.map(Self::Alternating).map_err(|_| {
                    Error::Input(format!("order `{text}`: give whole numbers, as alternating:4,1"))
                })
            }
            (name, _) => {
                let advice = suggest(name, &["simultaneous", "alternating", "extragradient"]);
                Err(Error::Input(format!("there is no order `{text}`; {advice}")))
            }
        }
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Simultaneous => f.write_str("simultaneous"),
            Self::Extragradient => f.write_str("extragradient"),
            Self::Alternating(steps) if steps.is_empty() => f.write_str("alternating"),
            Self::Alternating(steps) => {
                let steps: Vec<_> = steps.iter().map(u32::to_string).collect();
                write!(f, "alternating:{}", steps.join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_order_is_spelled_as_it_is_read() {
        for text in ["simultaneous", "alternating", "alternating:4,1", "extragradient"] {
            assert_eq!(text.parse::<Order>().unwrap().to_string(), text);
        }
        assert!(
            ["alternating:", "alternating:1.5", "simultaneous:2"]
                .iter()
                .all(|text| text.parse::<Order>().is_err())
        );
    }

    #[test]
    fn an_alternating_player_takes_its_own_gradient_before_each_step() {
        let turn = |player, nth, of| {
            [Move::Gradient(player..player + 1), Move::Update { player, nth, of }]
        };
        let expected = [turn(0, 1, 2), turn(0, 2, 2), turn(1, 1, 1)].concat();
        assert_eq!(Order::Alternating(vec![2, 1]).moves(2).unwrap(), expected);
    }

    #[test]
    fn extragradient_takes_its_second_gradient_before_it_goes_back() {
        let (gradient, update) = (Move::Gradient(0..1), Move::Update { player: 0, nth: 1, of: 1 });
        let expected =
            [Move::Save, gradient.clone(), update.clone(), gradient, Move::Restore, update];
        assert_eq!(Order::Extragradient.moves(1).unwrap(), expected);
    }
}
