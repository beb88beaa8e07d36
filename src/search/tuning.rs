//! The search's tuning constants. They decide which runs are made, and so the cost. Measure any change with
//! `cargo bench --bench accuracy`. Effects, swings and scatter are in tolerances.

// Replays.

/// The part of a scenario that a short run covers. Most faults show from the start, so a tenth ranks the updates.
pub const SHORT_PART: f64 = 0.1;
/// A replay score above the finest relative tolerance makes a suspect. That threshold is kept within these bounds, so
/// that a tolerance of zero does not make every rebuild a suspect, nor a wide one hide a clear difference.
pub const SUSPECT_SCORES: [f64; 2] = [1e-12, 1e-3];
/// The odds of being a culprit are the score to this power: below 1, because a score only roughly predicts an effect.
pub const ODDS_EXPONENT: f64 = 0.8;
/// What is left of an update's odds after a run with it stayed within tolerance. It may still have been cancelled.
pub const CLEARED_ODDS: f64 = 0.05;
/// The part of all odds that is spread evenly, since scores can mislead.
pub const EVEN_ODDS: f64 = 0.1;

// Finding the set.

/// How much of their summed effects updates commonly gain or lose together. A smaller shortfall is left to the proof.
pub const INTERACTION_PART: f64 = 0.1;
/// Suspects whose scores lie within this factor of the highest are about as likely, so they run alone in one round.
pub const PEER_FACTOR: f64 = 2.0;
/// With more such suspects than this, bisection is cheaper.
pub const MOST_PEERS: usize = 3;
/// After this many probes in a row that find nothing, the culprit probably does not act alone.
pub const FRUITLESS_PROBES: usize = 3;
/// If a small step leaves this much of a miss, many small effects add up, and trying all is cheaper than bisecting.
pub const MANY_SMALL_EFFECTS: f64 = 2.0;
/// An update that is predicted to close less of a miss than this is not worth a proof.
pub const LEAST_GAIN: f64 = 0.2;
/// An effect this small does not matter: such members leave the set all at once, and shares may be off by it.
pub const NEGLIGIBLE_EFFECT: f64 = 0.1;

// Updates that cancel.

/// Updates undo each other when together they leave at most this part of the strongest one's swing.
pub const CANCELLED_PART: f64 = 5e-3;
/// An update that alone moves W0 this many times further than W1 lies is being undone by another.
pub const OVERSHOOT: f64 = 3.0;
/// Updates that together swing less than this can hide an effect only if their whole curves cancel, which is rare.
pub const CALM_SWING: f64 = 0.7;
/// Above this swing, several small effects can hide a large one, so a mix is split already at [`SPLIT_EFFECT`].
pub const WIDE_SWING: f64 = 3.0;
pub const SPLIT_EFFECT: f64 = 0.5;
/// Updates that add this much to a run are also run without it. The margin over 1 allows for interactions.
pub const LARGE_REMAINDER: f64 = 1.2;

// The noise control.

/// After this many failed proofs, noise must be ruled out before more runs are spent.
pub const MISSES_BEFORE_CONTROL: usize = 2;
/// Likewise when this many updates seem to matter, as all do under noise.
pub const CULPRITS_BEFORE_CONTROL: usize = 5;
/// The most scatter under which an update is accused: far enough below 1 not to decide a proof.
pub const BEARABLE_SCATTER: f64 = 0.2;
/// How often W0 and W1 are repeated to measure their scatter. One repeat could agree by chance.
pub const SCATTER_REPEATS: u32 = 3;
/// Proving runs that swing less than this against their targets hide no noise that matters, which saves the control.
pub const PROOF_SWING: f64 = 1.0;
/// W0 and W1 that agree despite a larger swing may do so by chance, and are repeated.
pub const AGREEMENT_SWING: f64 = 2.0;

// Shares.

/// An estimate will do while it has to guess at most this part of the summed effects. Exact shares cost 2ⁿ runs.
pub const GUESSED_PART: f64 = 0.03;
/// Every mix of more culprits than this is too many runs.
pub const MOST_FOR_EXACT: usize = 5;

// The factorial method.

/// How closely the model has to fit the runs, so that its error cannot carry a set across a tolerance.
pub const FIT_PRECISION: f64 = 0.25;
/// How many designs are run before giving up. Each costs one or two runs for every update.
pub const MOST_DESIGNS: u64 = 4;
