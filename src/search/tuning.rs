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

/// What crossing a `min` or `max` counts as, at least. Anything above 1 is a discrepancy.
pub const CROSSING: f64 = 1.5;
/// How often the set may be revised, for each update. One that enters and leaves it takes two passes.
pub const MOST_PASSES: usize = 20;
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
/// An effect whose curves repeat to within this part in a world is that of a smooth system.
pub const SMOOTH_CURVES: f64 = 0.02;
/// An effect this small does not matter: such members leave the set all at once, and shares may be off by it.
pub const NEGLIGIBLE_EFFECT: f64 = 0.1;

// Updates that cancel.

/// Updates undo each other when together they leave at most this part of the strongest one's swing. The second
/// holds where that swing is far beyond W1's, as after a change of units, and leaves room for a small change beside it.
pub const CANCELLED_PART: [f64; 2] = [5e-3, 0.04];
/// Connected culprits are run together if their effects alone sum to less than this part of the strongest.
pub const OFFSET_PART: f64 = 0.5;
/// An update that alone moves W0 this many times further than W1 lies is being undone by another.
pub const OVERSHOOT: f64 = 3.0;
/// Updates that together swing less than this can hide an effect only if their whole curves cancel, which is rare.
pub const CALM_SWING: f64 = 0.22;
/// Up to this swing, an update of a mix could break a tolerance alone only by much undoing another's curve.
pub const BOUNDING_SWING: f64 = 1.2;
/// Updates that must be moving a KPI this far between them run on their own. The margin over 1 allows for interactions.
pub const LARGE_REMAINDER: f64 = 1.5;

// The noise control.

/// After this many failed proofs, noise must be ruled out before more runs are spent.
pub const MISSES_BEFORE_CONTROL: usize = 3;
/// Likewise when this many updates seem to matter, as all do under noise.
pub const CULPRITS_BEFORE_CONTROL: usize = 5;
/// The most scatter under which an update is accused: far enough below 1 not to decide a proof.
pub const BEARABLE_SCATTER: f64 = 0.2;
/// How often W0 and W1 are repeated to measure their scatter. One repeat could agree by chance.
pub const SCATTER_REPEATS: u32 = 3;
/// Two runs that agree despite a larger swing may do so by chance, and noise is then ruled out.
pub const AGREEMENT_SWING: f64 = 2.0;

// The paired test.

/// An effect is accused once an accident would have held as often and as closely with at most this chance.
pub const ACCIDENT_CHANCE: f64 = 4e-3;
/// It must have held in at least this many pairs, since a switch can flip by the very same amount again.
pub const FEWEST_PAIRS: usize = 2;
/// It is scatter once it has failed to hold in this many.
pub const MISSES_TO_ACQUIT: usize = 2;
/// It holds in a pair that moves the result its way by this part of a tolerance, or of the effect if that is smaller.
pub const HOLDING_PART: f64 = 0.5;
/// A world that moves a result smoothly, and by this many times an effect, is too strong to acquit that effect.
pub const SWAMPING: f64 = 3.0;
/// In how many worlds, and their opposites, the scatter is measured before a tolerance is called too tight.
pub const SCATTER_WORLDS: i32 = 4;

// Idle cores.

/// With fewer runs at once, runs made on a guess save too few rounds.
pub const WIDE_FROM: usize = 4;

// Shares.

/// An estimate will do while it has to guess at most this part of the summed effects. Exact shares cost 2ⁿ runs.
pub const GUESSED_PART: f64 = 0.03;
/// A culprit whose effects when added first and last differ by more than this part of them interacts strongly. An
/// interaction of three that stays below it moves an estimated share by a sixth of it.
pub const WIDEST_BOUNDS: f64 = 0.08;
/// Every mix of more culprits than this is too many runs.
pub const MOST_FOR_EXACT: usize = 5;

// The factorial method.

/// How closely the model has to fit the runs, so that its error cannot carry a set across a tolerance.
pub const FIT_PRECISION: f64 = 0.25;
/// How many designs are run before giving up. Each costs one or two runs for every update.
pub const MOST_DESIGNS: u64 = 4;
