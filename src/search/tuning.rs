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
/// Proving runs that swing less than this against their targets hide no noise that matters, which saves the control.
pub const PROOF_SWING: f64 = 1.0;
/// W0 and W1 that agree despite a larger swing may do so by chance, and are repeated.
pub const AGREEMENT_SWING: f64 = 2.0;

// Rebuilds and scatter. Sizes are parts of a signal.

/// The most by which a dithered run scales an input: what a solver at its default tolerance gets wrong.
pub const DITHER: f64 = 1e-4;
/// A dithered replay scales each input by at least [`DITHER`], so that it moves every switch that a rebuild can.
pub const REPLAY_DITHER: f64 = 4.0 * DITHER;
/// Outputs that never differ by more than this are those of a rebuild, unless their effect follows the dose.
pub const REBUILD_SIZE: f64 = 3.0 * DITHER;
/// Up to this size a difference can be amplified by [`LEAST_FACTOR`] or more.
pub const SMALL_SIZE: f64 = 2e-3;
/// An update is no more than a rebuild of a sensitive module if dither alone gives this part of its mismatch.
pub const SENSITIVE_PART: f64 = 0.3;
/// A mismatch below this part of what a dithered replay gives is what a rebuild, which is smaller, would give.
pub const MAGNIFIED_PART: f64 = 0.5;
/// A smooth module follows dither evenly. One whose response peaks at this many times its mean switches.
pub const DITHERED_PEAK: f64 = 3.0;
/// Dither that gives more than this mean mismatch has upset the whole run, so that no change could do more.
pub const SWITCHING_MEAN: f64 = 0.06;
/// A mismatch whose peak is this many times its mean, or this part of the output's, can come from a switch.
pub const SWITCH_PEAK: [f64; 2] = [8.0, 0.3];
/// How far from a half the part of an effect that half the dose has may be. A moved switch gives none of it or all.
pub const MIDWAY: f64 = 0.05;
/// Likewise for a swing, which is only roughly in proportion to a difference.
pub const MIDWAY_SWING: f64 = 0.12;
/// A KPI that moves by less than this part of its swing is what is left when large differences cancel, and may be bent
/// where the curves are straight. The curves then decide alone, with the slack of [`MIDWAY`].
pub const REMAINDER: f64 = 0.3;
/// A swing that is further from a half than this at half the dose is no bent response.
pub const BENT: f64 = 0.2;
/// How many times smaller a dose, and a dither, have to be for a strongly bent response to be straight.
pub const SMALL_DOSE: u32 = 16;
pub const FAINTER: f64 = 256.0;
/// The slope that those show has to account for this part of the whole swing.
pub const LEAST_SLOPE: f64 = 0.4;
/// A KPI of whole numbers has to move by this many before its being halfway means anything.
pub const FEWEST_COUNTS: f64 = 20.0;
/// An effect is scatter if one control has had it too, within this factor.
pub const MATCHED: f64 = 1.2;
/// The two halves of a smooth response add up to the whole. Those of scatter add up to more than this.
pub const STRAIGHT: f64 = 1.1;
/// The size to which a difference is amplified: that of a plain fault, which most models still bear.
pub const AMPLIFIED_SIZE: f64 = 0.03;
/// Below the least factor, scatter could pass for an amplified effect. Above the most, rounding is amplified.
pub const LEAST_FACTOR: u32 = 10;
pub const MOST_FACTOR: f64 = 1e9;
/// A model that does not bear the amplified difference gets one that is this many times smaller.
pub const GENTLER: u32 = 10;
/// Scaled back, an amplified effect must be this part of the measured one, and this part of a tolerance.
pub const AMPLIFIED_PART: f64 = 0.3;
pub const AMPLIFIED_EFFECT: f64 = 0.7;
/// An effect of more typical scatters than this is hardly ever chance.
pub const ACCUSING_SCATTERS: f64 = 4.0;
/// The scatter grows with the size of a change until the switching instants have lost all relation.
pub const MOST_SCATTER_GROWTH: f64 = 4.0;
/// The least dither is about this part of the largest rebuild, and so has this part of its smooth effect.
pub const LEAST_RESPONSE: f64 = 0.05;
/// How many pairs of controls are run at first, when those leave doubt, and at most.
pub const DITHER_PAIRS: [u32; 3] = [1, 2, 4];
/// After each of those: up to how many typical scatters an effect is scatter, and beyond how many it is the update's.
/// A few controls can understate the scatter by far.
pub const SCATTER_MULTIPLES: [[f64; 2]; 3] = [[1.2, f64::INFINITY], [1.5, 12.0], [2.0, ACCUSING_SCATTERS]];
/// Nor do those that move the results this many times further than a first dithered run does.
pub const CLEAR_OF_DITHER: f64 = 4.0;
/// Real changes that lie this many typical scatters out need no closer measure of it.
pub const CLEAR_OF_SCATTER: f64 = 3.0;

// Idle cores.

/// With fewer runs at once, runs made on a guess save too few rounds.
pub const WIDE_FROM: usize = 4;
/// Every update runs alone beside W0 and W1 if that takes the time of at most this many runs.
pub const WAVES: usize = 2;
/// A round is filled up to this many runs for each update and scenario, counting four updates more, however many cores
/// there are. Beyond that, hardly any guess is needed in the end.
pub const MOST_PER_UPDATE: usize = 2;
/// A round takes guesses along only if the budget would pay for it this many times.
pub const RESERVE: usize = 3;
/// How often the search is rehearsed before a round. More find hardly any further run that it goes on to need.
pub const REHEARSALS: u64 = 16;
/// What is left of a rehearsal's vote for a run with each guess before it.
pub const LATER_VOTE: f64 = 0.95;
/// A rehearsal ends once it has guessed this many whole runs, since all that follows is too unsure to be worth a core.
pub const MOST_GUESSES: usize = 24;
/// A size that no run has shown yet is guessed within this factor.
pub const GUESSED_SPREAD: f64 = 10.0;
/// A guess that adds up known effects is made wrong by up to this part of their swings.
pub const GUESS_ERROR: f64 = 0.2;
/// How often a control is guessed to show a smooth response.
pub const GUESSED_SMOOTH: f64 = 0.35;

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
