//! The search's constants. Effects, swings and scatter are in tolerances. Measure any change with
//! `cargo bench --bench accuracy`.

// These decide what the runs prove.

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
/// The most by which two runs of one mix may differ, if an update is to be accused.
pub const BEARABLE_NOISE: f64 = 0.2;
/// How often W0 and W1 are repeated to measure that. One repeat could agree by chance.
pub const NOISE_REPEATS: u32 = 3;
/// Updates undo each other when together they leave at most this part of the strongest one's swing. The second holds
/// where that swing is beyond W1's, as after a change of units, and leaves room for a small change beside it.
pub const CANCELLED_PART: [f64; 2] = [5e-3, 0.04];

// The others decide which runs are made.

/// The part of a scenario that a short run covers. Most faults show from the start, so a tenth ranks the updates.
pub const SHORT_PART: f64 = 0.1;
/// A replay score above this, or above the finest relative tolerance, makes a suspect.
pub const SUSPECT_SCORE: f64 = 1e-3;
/// The chance that scores mislead, or that a run within tolerance hides a culprit.
pub const MISLEADING: f64 = 0.1;
/// How often the set may be revised, for each update. One that enters and leaves it takes two passes.
pub const MOST_PASSES: usize = 20;
/// How much of their summed effects updates commonly gain or lose together. A smaller shortfall is left to the proof.
pub const INTERACTION_PART: f64 = 0.1;
/// After this many probes in a row that find nothing, the culprit probably does not act alone.
pub const FRUITLESS_PROBES: usize = 3;
/// If a small step leaves this much of a miss, many small effects add up, and trying all is cheaper than bisecting.
pub const MANY_SMALL_EFFECTS: f64 = 2.0;
/// An effect whose curves repeat to within this part in a world is that of a smooth system.
pub const SMOOTH_CURVES: f64 = 0.02;
/// An effect this small does not matter: such members leave the set all at once, and shares may be off by it.
pub const NEGLIGIBLE_EFFECT: f64 = 0.1;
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
/// Two runs that agree despite a larger swing may do so by chance, and noise is then ruled out.
pub const AGREEMENT_SWING: f64 = 2.0;
/// In how many worlds, and their opposites, `adioss scatter` runs W0.
pub const SCATTER_WORLDS: i32 = 4;
/// Without replays to rank them, up to this many updates cost fewer runs each alone than in group tests.
pub const MOST_TRIED_ALONE: usize = 8;
/// With fewer runs at once, runs made on a guess save too few rounds.
pub const WIDE_FROM: usize = 4;
/// Estimated shares will do while they guess at most this part of the summed effects. Exact ones cost 2ⁿ runs.
pub const GUESSED_PART: f64 = 0.03;
/// A culprit whose effects when added first and last differ by more than this part of them interacts strongly.
pub const WIDEST_BOUNDS: f64 = 0.08;
/// Every mix of more culprits than this is too many runs.
pub const MOST_FOR_EXACT: usize = 5;
/// How closely the factorial method's model has to fit, so that its error cannot carry a set across a tolerance.
pub const FIT_PRECISION: f64 = 0.25;
/// How many designs it runs before giving up. Each costs one or two runs for every update.
pub const MOST_DESIGNS: u64 = 4;
/// The most runs of one scenario that go out on a guess at once, however many cores there are.
pub const MOST_GUESSES: usize = 150;
/// There is one rehearsal for every two idle cores, up to this many.
pub const MOST_REHEARSALS: usize = 48;
/// The most that a rehearsal assumes of a scatter that it has not seen, as a part of the gap.
pub const WIDEST_SCATTER: f64 = 0.6;
/// And of an interaction, as a part of the effects that it adds up.
pub const STRONGEST_INTERACTION: f64 = 0.3;
