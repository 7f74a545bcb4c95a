//! What a replay found.

/// One update of one element.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Update {
    /// From 1.
    pub(super) step: u64,
    pub(super) index: usize,
    pub(super) gradient: f64,
    pub(super) before: f64,
    pub(super) found: f64,
    pub(super) expected: f64,
    pub(super) radius: f64,
}

impl Update {
    pub(super) fn allowed(self) -> [f64; 2] {
        [self.expected - self.radius, self.expected + self.radius]
    }
}

/// The one at the earlier step, and at one step the one with the lower index.
pub(super) fn earlier(a: Option<Update>, b: Option<Update>) -> Option<Update> {
    a.into_iter().chain(b).min_by_key(|update| (update.step, update.index))
}

/// A step size that is this far off must show, or a trace without a violation says too little.
pub(crate) const REQUIRED_RESOLUTION: f64 = 1e-3;

#[derive(Clone, Debug)]
pub(super) struct Tally {
    /// The earliest update outside its interval, and at that step the one with the lowest index.
    pub(super) first: Option<Update>,
    /// The largest finite share of an allowance, and where it was.
    pub(super) worst: (f64, Update),
    /// The earliest parameter that is not finite, where the rule itself has no finite value.
    pub(super) undefined: Option<Update>,
    /// The first element's latest update.
    pub(super) last: Update,
    pub(super) violations: u64,
    /// Finite updates that have no finite allowance, and so are no evidence.
    pub(super) unbounded: u64,
    /// Elements that start from, or are given, a value that is not finite.
    pub(super) poisoned: u64,
    /// Elements with a violation that never move, and those that do.
    pub(super) frozen: u64,
    pub(super) moving: u64,
    /// The last of the frozen ones.
    pub(super) last_frozen: Option<usize>,
    /// The least shares by which a larger and a smaller step size would have caused a violation,
    /// among the elements that have none.
    pub(super) resolutions: [f64; 2],
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            first: None,
            worst: Default::default(),
            undefined: None,
            last: Update::default(),
            violations: 0,
            unbounded: 0,
            poisoned: 0,
            frozen: 0,
            moving: 0,
            last_frozen: None,
            resolutions: [f64::INFINITY; 2],
        }
    }
}

impl Tally {
    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            first: earlier(self.first, other.first),
            worst: if other.worst.0 > self.worst.0 { other.worst } else { self.worst },
            undefined: earlier(self.undefined, other.undefined),
            last: if self.last.step > 0 { self.last } else { other.last },
            violations: self.violations + other.violations,
            unbounded: self.unbounded + other.unbounded,
            poisoned: self.poisoned + other.poisoned,
            frozen: self.frozen + other.frozen,
            moving: self.moving + other.moving,
            last_frozen: self.last_frozen.max(other.last_frozen),
            resolutions: [0, 1].map(|side| self.resolutions[side].min(other.resolutions[side])),
        }
    }

    /// A step size that is off by more than this share, either way, would have failed.
    pub(super) fn resolution(&self) -> f64 {
        self.resolutions[0].max(self.resolutions[1])
    }

    /// Whether every update is inside a finite interval.
    pub(super) fn is_clean(&self) -> bool {
        self.first.is_none() && self.undefined.is_none() && self.unbounded + self.poisoned == 0
    }

    pub(super) fn passes(&self) -> bool {
        self.is_clean() && self.resolution() < REQUIRED_RESOLUTION
    }
}
