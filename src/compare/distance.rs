//! How far two runs lie apart, and a replay from its recording, in the measures that the search uses.

use std::collections::{BTreeSet, HashMap};

use super::profile::Profile;
use super::rounding::Rounding;
use super::rows::{Shared, SideBySide};
use super::scan::Evaluators;
use super::ticks::first_differences;
use super::tube::{Curve, Fit, Tube};
use crate::campaign::Outcome;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::fmu::TICKS;
use crate::table::native::NativeError;
use crate::table::{Column, Kind, TIME, Table, owner};
use crate::workflow::{Coupling, Kpi, Signal, Until, Workflow};

/// Stands in for the infinite excess over a limit of zero, so that sums and differences stay numbers.
const FAR: f64 = 1e150;

/// How far one run lies from another, over the rows that both have.
#[derive(Clone, Debug, Default)]
pub struct Distance {
    /// The worst KPI difference or tube deviation, in tolerances. Up to 1, one run reproduces the other.
    pub excess: f64,
    /// Each KPI's difference with its sign, then each tube's deviation, in tolerances.
    pub changes: Vec<f64>,
    /// Whether the runs lie on either side of a `min` or `max` that W0 meets and W1 breaks.
    pub crosses: bool,
    /// In tolerances, how far the KPIs would have moved if every difference in the signals under them had had the same
    /// sign. It is large where effects cancel in a KPI, and where a module is noisy.
    pub swing: f64,
    /// The modules whose outputs differ before their inputs do. Empty when the runs agree bit for bit, which
    /// is all that it says where a run has not kept every column.
    pub origins: Mix,
}

impl Distance {
    /// The index of the largest change.
    pub fn worst(&self) -> usize {
        let size = self.size();
        self.changes.iter().position(|change| change.abs() == size).unwrap_or_default()
    }

    /// The largest of the changes.
    pub fn size(&self) -> f64 {
        self.changes.iter().fold(0.0, |largest, change| change.abs().max(largest))
    }
}

/// How a replay differs from its recording.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mismatch {
    /// The largest RMS difference of an output that leads to a KPI or a tube, relative to how much that output varies.
    pub score: f64,
    /// Of all outputs.
    pub agreement: Agreement,
    /// Whether the numeric output with the largest score is only another draw of the same noise.
    pub is_redrawn: bool,
}

impl Mismatch {
    /// Of a replay that failed. The recorded version ran to the end on the same inputs, so that is a difference.
    pub const STOPPED: Self = Self { score: 1.0, agreement: Agreement::Different, is_redrawn: false };

    /// Takes in one output that leads to a KPI or a tube.
    pub fn include(&mut self, score: f64, profile: &Profile) {
        if score > self.score {
            (self.score, self.is_redrawn) = (score, profile.is_redrawn());
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    #[default]
    Exact,
    WithinRounding,
    Different,
}

/// `difference` as a multiple of `limit`. A limit of zero gives huge numbers that still keep their order.
pub fn in_tolerances(difference: f64, limit: f64) -> f64 {
    difference / limit.max(1.0 / FAR)
}

/// The reverse of [`in_tolerances`].
pub fn from_tolerances(multiple: f64, limit: f64) -> f64 {
    multiple * limit.max(1.0 / FAR)
}

/// The size of a column over a whole run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    rms: f64,
    deviation: f64,
}

/// By the part of a run, and then by column.
pub type Sizes = Vec<HashMap<String, Size>>;

pub fn sizes(outcome: &Outcome) -> Result<Sizes, NativeError> {
    outcome.parts().iter().map(sizes_in_part).collect()
}

fn sizes_in_part(outcome: &Outcome) -> Result<HashMap<String, Size>, NativeError> {
    let mut reader = outcome.reader()?;
    let headers = reader.headers().to_vec();
    let (mut rows, mut moments) = (0.0, vec![(0.0, 0.0); headers.len()]);
    while reader.advance()? {
        rows += 1.0;
        for (((mean, squares), header), &cell) in moments.iter_mut().zip(&headers).zip(reader.row()) {
            let before = header.kind.number(cell) - *mean;
            *mean += before / rows;
            *squares += before * before * (1.0 - 1.0 / rows);
        }
    }
    let size = |(mean, squares): (f64, f64)| {
        let deviation = f64::sqrt(squares / rows);
        Size { rms: mean.hypot(deviation), deviation }
    };
    Ok(headers.into_iter().map(|header| header.name).zip(moments.into_iter().map(size)).collect())
}

/// How one column differs between two runs.
#[derive(Clone, Copy, Debug, Default)]
struct Drift {
    rms: f64,
    largest: f64,
    first_row: Option<u64>,
}

impl Drift {
    /// As a part of `size`, up to 1.
    fn relative_to(self, size: f64) -> f64 {
        if self.first_row.is_none() { 0.0 } else { (self.rms / size.max(self.rms)).max(f64::MIN_POSITIVE) }
    }
}

/// Reads `tables` to its end, and shows each pair of rows to `visit`.
fn drifts(
    mut tables: SideBySide,
    columns: &[Shared],
    mut visit: impl FnMut([&[f64]; 2]),
) -> Result<HashMap<&str, Drift>, NativeError> {
    let (mut count, mut sums) = (0, vec![(0.0, Drift::default()); columns.len()]);
    while let Some(rows) = tables.advance()? {
        for (column, (squares, drift)) in columns.iter().zip(&mut sums).filter(|(column, _)| column.differs(rows)) {
            let [first, second] = column.numbers(rows);
            *squares += (second - first).powi(2);
            drift.largest = drift.largest.max((second - first).abs());
            drift.first_row.get_or_insert(count);
        }
        visit(rows);
        count += 1;
    }
    let drift = |(squares, drift): (f64, _)| Drift { rms: (squares / count as f64).sqrt(), ..drift };
    Ok(columns.iter().map(|column| column.name.as_str()).zip(sums.into_iter().map(drift)).collect())
}

/// `sizes` are those of `recording`. The `relevant` columns lead to a KPI or a tube.
pub fn mismatch(
    [recording, replay]: [&Outcome; 2],
    sizes: &Sizes,
    relevant: &BTreeSet<String>,
) -> Result<Mismatch, NativeError> {
    let mut mismatch = Mismatch::default();
    for ((recording, replay), sizes) in recording.parts().iter().zip(replay.parts()).zip(sizes) {
        if ends_otherwise(recording, replay) {
            return Ok(Mismatch::STOPPED);
        }
        add_mismatch(&mut mismatch, [recording, replay], sizes, relevant)?;
    }
    Ok(mismatch)
}

/// Whether a replayed FMU asks for the end earlier than the recording ends, or not where the recorded one did.
fn ends_otherwise(recording: &Outcome, replay: &Outcome) -> bool {
    let is_replayed = |module: &str| replay.run.slots().iter().any(|slot| slot.module == module);
    match replay.ended_by() {
        Some(_) => replay.rows < recording.rows,
        None => {
            replay.run.until == Some(Until::End)
                && replay.rows == recording.rows
                && recording.ended_by().is_some_and(is_replayed)
        }
    }
}

fn add_mismatch(
    mismatch: &mut Mismatch,
    [recording, replay]: [&Outcome; 2],
    sizes: &HashMap<String, Size>,
    relevant: &BTreeSet<String>,
) -> Result<(), NativeError> {
    let (tables, columns) = SideBySide::open([recording, replay], |_| true)?;
    let mut seen = vec![(Rounding::default(), Profile::default()); columns.len()];
    let drifts = drifts(tables, &columns, |rows| {
        for (column, (rounding, profile)) in columns.iter().zip(&mut seen) {
            rounding.add(column.numbers(rows));
            profile.add(column.numbers(rows));
        }
    })?;
    let mut of_texts = 0.0_f64;
    for (Shared { name, kinds, .. }, (rounding, profile)) in columns.iter().zip(seen) {
        let (drift, size) = (drifts[name.as_str()], sizes.get(name).copied().unwrap_or_default());
        mismatch.agreement = mismatch.agreement.max(match drift.first_row {
            None => Agreement::Exact,
            Some(_) if drift.largest < rounding.limit(kinds[0]) => Agreement::WithinRounding,
            Some(_) => Agreement::Different,
        });
        if relevant.contains(name) {
            // A nearly constant output would make rounding look large.
            let score = drift.relative_to(size.deviation.max(1e-3 * size.rms));
            if kinds.contains(&Kind::Text) { of_texts = of_texts.max(score) } else { mismatch.include(score, &profile) }
        }
    }
    // The cells of texts and messages are hashes, which look like noise whatever has changed.
    mismatch.score = mismatch.score.max(of_texts);
    Ok(())
}

/// Measures the distance between two runs of one scenario.
pub struct Metric<'a> {
    pub workflow: &'a Workflow,
    /// Of W0's columns.
    pub sizes: &'a Sizes,
    /// Of the KPIs.
    pub limits: &'a [f64],
}

impl Metric<'_> {
    /// [`Distance::swing`] of the KPIs, and [`Distance::origins`] among the modules that `count`.
    pub fn swing_and_origins(
        &self,
        outcomes: [&Outcome; 2],
        coupling: Coupling,
        count: impl Fn(&str) -> bool,
    ) -> Result<(f64, Mix), NativeError> {
        let kpis = self.workflow.criteria(&outcomes[0].run.scenario).kpis;
        let mut plain = Evaluators::new(outcomes[0], &kpis);
        let watched: BTreeSet<String> = self.workflow.watched_columns().into_iter().collect();
        let (mut pulled, mut pulled_row) = (plain.clone(), Vec::new());
        let (mut all_origins, mut relative) = (Mix::new(), vec![0.0_f64; kpis.len()]);
        for (part, (first, second)) in outcomes[0].parts().iter().zip(outcomes[1].parts()).enumerate() {
            let (tables, columns) = SideBySide::open([first, second], |name| count(owner(name)))?;
            let under_kpis: Vec<&Shared> = columns.iter().filter(|column| watched.contains(&column.name)).collect();
            let (mut plain, mut pulled) = (plain.of_part(part), pulled.of_part(part));
            let drifts = drifts(tables, &columns, |rows| {
                rows[0].clone_into(&mut pulled_row);
                for column in &under_kpis {
                    let [first, second] = column.numbers(rows);
                    pulled_row[column.positions[0]] = column.kinds[0].cell(first + (second - first).abs());
                }
                plain.iter_mut().for_each(|evaluator| evaluator.row(rows[0]));
                pulled.iter_mut().for_each(|evaluator| evaluator.row(&pulled_row));
            })?;
            let drift = |name: &String| Some(drifts.get(name.as_str())?.relative_to(self.sizes[part].get(name)?.rms));
            for (largest, Kpi { expression, .. }) in relative.iter_mut().zip(&kpis) {
                *largest = expression.variables().iter().filter_map(drift).fold(*largest, f64::max);
            }
            all_origins.extend(origins(self.workflow, coupling, &drifts, [first, second])?);
        }
        let mut swing = 0.0_f64;
        for (index, (plain, pulled)) in plain.finish().into_iter().zip(pulled.finish()).enumerate() {
            let Ok(plain) = plain else { continue };
            // Raising all signals leaves a ratio as it is, so the KPI is also assumed to scale with each signal alone.
            let scaled = plain.abs() * relative[index];
            swing = swing.max(in_tolerances(scaled.max((pulled.unwrap_or(plain) - plain).abs()), self.limits[index]));
        }
        Ok((swing, all_origins))
    }

    /// Each tube's excess, and the largest that any would have without its tolerance in time.
    pub fn tubes(&self, runs: [&Outcome; 2]) -> Result<(Vec<f64>, f64), StudyError> {
        let signals = self.workflow.criteria(&runs[0].run.scenario).signals;
        let (tables, mut excesses, mut swing) = (tube_columns(&signals, runs)?, Vec::new(), 0.0_f64);
        for signal in &signals {
            let excess = fit(signal, signal.time, &tables).excess().min(FAR);
            swing = swing.max(if signal.time > 0.0 { fit(signal, 0.0, &tables).excess().min(FAR) } else { excess });
            excesses.push(excess);
        }
        Ok((excesses, swing))
    }
}

/// The modules that make two whole runs of one mix differ, as opposed to those that only pass the difference on.
pub fn origins_between(workflow: &Workflow, runs: [&Outcome; 2]) -> Result<Mix, NativeError> {
    let mut all = Mix::new();
    for (first, second) in runs[0].parts().iter().zip(runs[1].parts()) {
        let (tables, columns) = SideBySide::open([first, second], |_| true)?;
        all.extend(origins(workflow, workflow.platform.coupling, &drifts(tables, &columns, |_| {})?, [first, second])?);
    }
    Ok(all)
}

/// The modules whose outputs differ in a row before any of their inputs can have caused that.
fn origins(
    workflow: &Workflow,
    coupling: Coupling,
    drifts: &HashMap<&str, Drift>,
    runs: [&Outcome; 2],
) -> Result<Mix, NativeError> {
    if workflow.simulator.is_some() {
        let differs = drifts.values().any(|drift| drift.first_row.is_some()) || runs[0].rows != runs[1].rows;
        return Ok(differs.then(|| crate::engine::SIMULATOR.to_owned()).into_iter().collect());
    }
    let mut first_rows: HashMap<&str, u64> = HashMap::new();
    for (name, row) in drifts.iter().filter_map(|(name, drift)| Some((owner(name), drift.first_row?))) {
        first_rows.entry(name).and_modify(|first| *first = row.min(*first)).or_insert(row);
    }
    let ticks = first_differences(runs, drifts.iter().filter(|(_, it)| it.first_row.is_some()).map(|(name, _)| *name))?;
    let mut origins = Mix::new();
    for (position, module) in workflow.modules.iter().enumerate() {
        let Some(&row) = first_rows.get(module.name.as_str()) else { continue };
        let steps_before = |source: &str| {
            coupling == Coupling::GaussSeidel && workflow.modules[..position].iter().any(|other| other.name == source)
        };
        let follows = module.inputs().filter(|input| owner(&input.source) != module.name).any(|input| {
            let first_row = |column: &str| drifts.get(column)?.first_row;
            let first = first_row(&input.source);
            let is_earlier = |at| ticks.iter().all(|(column, own)| owner(column) != module.name || at < own);
            let has_ticked = || first_row(&(input.source.clone() + TICKS)).is_some_and(|first| first <= row);
            ticks.get(input.source.as_str()).is_some_and(|at| is_earlier(at) && has_ticked())
                || first.is_some_and(|first| {
                    first < row || first == row && (row == 0 || steps_before(owner(&input.source)))
                })
        });
        if !follows {
            origins.insert(module.name.clone());
        }
    }
    if origins.is_empty() {
        // A loop that differs from initialisation on has no first member.
        let earliest = first_rows.values().min();
        origins.extend(first_rows.iter().filter(|(_, row)| Some(*row) == earliest).map(|(name, _)| (*name).to_owned()));
    }
    if origins.is_empty()
        && runs[0].rows != runs[1].rows
        && runs.iter().all(|run| run.run.grid.length(1) == runs[0].run.grid.length(1))
    {
        // The runs agree for as long as both last, and an FMU has ended one of them earlier.
        origins.extend(runs.iter().min_by_key(|run| run.rows).and_then(|run| run.ended_by()).map(String::from));
    }
    Ok(origins)
}

/// How the second of `tables` fits the tube around the first, with a time tolerance of `time` seconds.
pub(super) fn fit(signal: &Signal, time: f64, TubeTables { columns, may_be_shorter }: &TubeTables) -> Fit {
    let [Some(reference), Some(actual)] = columns.each_ref().map(|it| Some(it.get(&signal.column)?.numbers())) else {
        return Fit::Empty;
    };
    let tube = Tube { tolerance: signal.tolerance, time };
    let curves = [
        Curve { time: &columns[0][TIME].cells, values: &reference },
        Curve { time: &columns[1][TIME].cells, values: &actual },
    ];
    if *may_be_shorter { tube.check_as_far_as_it_goes(curves[0], curves[1]) } else { tube.check(curves[0], curves[1]) }
}

pub(super) fn tube_columns(signals: &[Signal], runs: [&Outcome; 2]) -> Result<TubeTables, StudyError> {
    let names: Vec<&String> = signals.iter().map(|signal| &signal.column).collect();
    let tables =
        if names.is_empty() { Default::default() } else { [runs[0].columns(&names)?, runs[1].columns(&names)?] };
    let [first, second] = runs.map(|outcome| outcome.run.grid.time(outcome.run.steps));
    let may_be_shorter = second < first
        || runs[1].run.invocation.is_some()
        || runs[1].ended_by().is_some()
        || runs[1].run.recorded().is_some();
    let by_name = |table: Table| table.columns.into_iter().map(|column| (column.name().to_owned(), column)).collect();
    Ok(TubeTables { columns: tables.map(by_name), may_be_shorter })
}

/// The time and the columns that have a tube, of two runs.
pub(super) struct TubeTables {
    pub columns: [HashMap<String, Column>; 2],
    /// Whether the second run has an earlier `stop`, or `until` has ended it or the one that it plays back.
    may_be_shorter: bool,
}
