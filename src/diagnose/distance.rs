//! How far two runs lie apart, and a replay from its recording, as the search wants to know it.

use std::collections::HashMap;

use super::comparison::{fit, tube_columns};
use super::graph::{Graph, inputs};
use super::pairing::{Pairing, Shared};
use crate::campaign::Outcome;
use crate::engine::Mix;
use crate::error::StudyError;
use crate::search::{Mismatch, in_tolerances};
use crate::table::native::NativeError;
use crate::table::owner;
use crate::workflow::{Coupling, Workflow};

/// Stands in for the infinite excess over a limit of zero, so that sums and differences stay numbers.
const FAR: f64 = 1e150;

/// The size of a column over a whole run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    rms: f64,
    deviation: f64,
}

pub fn sizes(outcome: &Outcome) -> Result<HashMap<String, Size>, NativeError> {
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
    first_row: Option<u64>,
}

impl Drift {
    /// As a part of `size`, up to 1.
    fn relative_to(self, size: f64) -> f64 {
        if self.first_row.is_none() { 0.0 } else { (self.rms / size.max(self.rms)).max(f64::MIN_POSITIVE) }
    }
}

/// Reads `pairing` to its end, and shows each pair of rows to `visit`.
fn drifts(
    mut pairing: Pairing,
    columns: &[Shared],
    mut visit: impl FnMut([&[f64]; 2]),
) -> Result<HashMap<&str, Drift>, NativeError> {
    let (mut count, mut sums) = (0, vec![(0.0, None); columns.len()]);
    while let Some(rows) = pairing.advance()? {
        for (column, (squares, first_row)) in columns.iter().zip(&mut sums).filter(|(column, _)| column.differs(rows)) {
            let [first, second] = column.numbers(rows);
            *squares += (second - first).powi(2);
            first_row.get_or_insert(count);
        }
        visit(rows);
        count += 1;
    }
    let drift = |(squares, first_row): (f64, _)| Drift { rms: (squares / count as f64).sqrt(), first_row };
    Ok(columns.iter().map(|column| column.name.as_str()).zip(sums.into_iter().map(drift)).collect())
}

/// `sizes` are those of `recording`.
pub fn mismatch(
    graph: &Graph,
    [recording, replay]: [&Outcome; 2],
    sizes: &HashMap<String, Size>,
) -> Result<Mismatch, NativeError> {
    let (pairing, columns) = Pairing::open([recording, replay], |_| true)?;
    let mut mismatch = Mismatch::default();
    for (name, drift) in drifts(pairing, &columns, |_| {})? {
        let size = sizes.get(name).copied().unwrap_or_default();
        mismatch.any = mismatch.any.max(drift.relative_to(size.rms));
        if graph.relevant_columns.contains(name) {
            // A nearly constant output would make rounding look large.
            mismatch.relevant = mismatch.relevant.max(drift.relative_to(size.deviation.max(1e-3 * size.rms)));
        }
    }
    Ok(mismatch)
}

/// What two runs of one scenario are measured by.
pub struct Yardstick<'a> {
    pub workflow: &'a Workflow,
    /// Of W0's columns.
    pub sizes: &'a HashMap<String, Size>,
    /// Of the KPIs.
    pub limits: &'a [f64],
}

impl Yardstick<'_> {
    /// The swing of the KPIs between two runs, and the origins of their difference among the modules that `count`.
    pub fn swing_and_origins(
        &self,
        outcomes: [&Outcome; 2],
        coupling: Coupling,
        count: impl Fn(&str) -> bool,
    ) -> Result<(f64, Mix), NativeError> {
        let (pairing, columns) = Pairing::open(outcomes, |name| count(owner(name)))?;
        let (headers, watched) = (outcomes[0].run.headers(), self.workflow.watched_columns());
        let under_kpis: Vec<&Shared> = columns.iter().filter(|column| watched.contains(&column.name)).collect();
        let mut plain: Vec<_> = self.workflow.kpis.iter().map(|kpi| kpi.expression.evaluator(&headers).ok()).collect();
        let (mut pulled, mut pulled_row) = (plain.clone(), Vec::new());
        let drifts = drifts(pairing, &columns, |rows| {
            rows[0].clone_into(&mut pulled_row);
            for column in &under_kpis {
                let ([first, second], position) = (column.numbers(rows), column.positions[0]);
                pulled_row[position] = headers[position].kind.cell(first + (second - first).abs());
            }
            plain.iter_mut().flatten().for_each(|evaluator| evaluator.row(rows[0]));
            pulled.iter_mut().flatten().for_each(|evaluator| evaluator.row(&pulled_row));
        })?;
        let mut swing = 0.0_f64;
        for (index, kpi) in self.workflow.kpis.iter().enumerate() {
            let [plain, pulled] = [&plain, &pulled].map(|all| all[index].as_ref().and_then(|each| each.finish().ok()));
            let Some(plain) = plain else { continue };
            // Pulling all signals up leaves a ratio as it is, so the KPI is also taken to scale with each of them.
            let relative = |name: &String| Some(drifts.get(name.as_str())?.relative_to(self.sizes.get(name)?.rms));
            let scaled = plain.abs() * kpi.expression.variables().iter().filter_map(relative).fold(0.0, f64::max);
            swing = swing.max(in_tolerances(scaled.max((pulled.unwrap_or(plain) - plain).abs()), self.limits[index]));
        }
        Ok((swing, origins(self.workflow, coupling, &drifts)))
    }

    /// Each tube's excess, and the largest that any would have without its tolerance in time.
    pub fn tubes(&self, [from, to]: [&Outcome; 2]) -> Result<(Vec<f64>, f64), StudyError> {
        let tables = [tube_columns(self.workflow, from)?, tube_columns(self.workflow, to)?];
        let (mut excesses, mut swing) = (Vec::new(), 0.0_f64);
        for signal in &self.workflow.signals {
            let excess = fit(signal, signal.time, &tables).excess().min(FAR);
            swing = swing.max(if signal.time > 0.0 { fit(signal, 0.0, &tables).excess().min(FAR) } else { excess });
            excesses.push(excess);
        }
        Ok((excesses, swing))
    }
}

/// The modules that make two whole runs of one mix differ, as opposed to those that only pass the difference on.
pub fn first_movers(workflow: &Workflow, runs: [&Outcome; 2]) -> Result<Mix, NativeError> {
    let (pairing, columns) = Pairing::open(runs, |_| true)?;
    Ok(origins(workflow, workflow.platform.coupling, &drifts(pairing, &columns, |_| {})?))
}

/// The modules whose outputs differ in a row before any of their inputs can have caused that.
fn origins(workflow: &Workflow, coupling: Coupling, drifts: &HashMap<&str, Drift>) -> Mix {
    let mut partings: HashMap<&str, u64> = HashMap::new();
    for (name, row) in drifts.iter().filter_map(|(name, drift)| Some((owner(name), drift.first_row?))) {
        partings.entry(name).and_modify(|first| *first = row.min(*first)).or_insert(row);
    }
    let mut origins = Mix::new();
    for (position, module) in workflow.modules.iter().enumerate() {
        let Some(&row) = partings.get(module.name.as_str()) else { continue };
        let steps_before = |source: &str| {
            coupling == Coupling::GaussSeidel && workflow.modules[..position].iter().any(|other| other.name == source)
        };
        let follows = inputs(module).filter(|input| owner(&input.source) != module.name).any(|input| {
            let first = drifts.get(input.source.as_str()).and_then(|drift| drift.first_row);
            first.is_some_and(|first| first < row || first == row && (row == 0 || steps_before(owner(&input.source))))
        });
        if !follows {
            origins.insert(module.name.clone());
        }
    }
    if origins.is_empty() {
        // A loop that differs from initialisation on has no first member.
        let earliest = partings.values().min();
        origins.extend(partings.iter().filter(|(_, row)| Some(*row) == earliest).map(|(name, _)| (*name).to_owned()));
    }
    origins
}
