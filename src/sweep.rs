//! Runs a workflow at many points of its parameters, in one round, and writes the results as one table.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::campaign::{Campaign, Failure, Guesses, Outcome};
use crate::compare::scan::{self, scan};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::fmu::Value;
use crate::table::{Header, Kind, TIME, Texts, Writer, split_name};
use crate::words;
use crate::workflow::{self, Override, Scenario, Workflow};

/// The columns that every table of a sweep has.
const LABELS: [(&str, Kind); 3] = [("point", Kind::Integer), ("scenario", Kind::Text), ("failure", Kind::Text)];

/// By `MODULE.VARIABLE`, a value as a workflow writes it.
pub type Point = IndexMap<String, serde_json::Value>;

/// Reads a list of points, which all give the same parameters.
pub fn read_points(path: &Path) -> Result<Vec<Point>, StudyError> {
    let points: Vec<Point> = workflow::read_yaml(path)?;
    let refuse = |problem: String| Err(StudyError::Usage(format!("{}: {problem}", path.display())));
    let Some(first) = points.first().filter(|first| !first.is_empty()) else {
        return refuse("it has no point; list them, as in `- {glider.mass: 1800}`".into());
    };
    for (number, point) in points.iter().enumerate() {
        let lacks = |point: &Point, name: &String| point.get(name).is_none_or(serde_json::Value::is_null);
        let lacking = |point: &Point, other: &Point| other.keys().find(|name| lacks(point, name)).cloned();
        if let Some((number, name)) =
            lacking(point, first).map(|it| (number, it)).or(lacking(first, point).map(|it| (0, it)))
        {
            return refuse(format!("point {number} has no value for `{name}`; give every point the same parameters"));
        }
    }
    Ok(points)
}

pub struct Sweep<'a> {
    workflow: &'a Workflow,
    points: &'a [Point],
    scenarios: &'a [&'a Scenario],
    /// The time and the signals. Without any, the table has the KPIs.
    signals: Vec<Header>,
    /// Scenario after scenario, each with all points.
    runs: Vec<Run>,
}

#[derive(Serialize)]
pub struct FailedPoint {
    pub point: usize,
    #[serde(flatten)]
    pub failure: Failure,
}

#[derive(Default)]
pub struct Swept {
    pub failures: Vec<FailedPoint>,
    pub warnings: Vec<String>,
}

impl<'a> Sweep<'a> {
    /// `patterns` name the signals to keep, for which there must be one scenario.
    pub fn new(
        workflow: &'a Workflow,
        points: &'a [Point],
        scenarios: &'a [&'a Scenario],
        mix: &Mix,
        patterns: &[String],
    ) -> Result<Self, StudyError> {
        let signals = match scenarios {
            _ if patterns.is_empty() && workflow.kpis.is_empty() => {
                return Err(StudyError::Usage("a sweep needs a result; add a KPI, or choose --signals".into()));
            }
            _ if patterns.is_empty() => Vec::new(),
            [scenario] => signals(Run::of(workflow, scenario, mix)?.headers(), patterns)?,
            _ => {
                return Err(StudyError::Usage(
                    "a table of signals holds one scenario; choose it with --scenario".into(),
                ));
            }
        };
        let wanted = signals.iter().skip(1).map(|header| header.name.clone());
        let columns = workflow.watched_columns().into_iter().chain(wanted).unique().collect_vec();
        let plan = |(scenario, (number, point)): (&&Scenario, (usize, &Point))| {
            let refused = |cause: String| StudyError::Usage(format!("point {number} cannot run: {cause}"));
            let set = |(name, value): (&String, &serde_json::Value)| {
                let (module, variable) = split_name(name).unwrap_or_default();
                let value =
                    Value::from_json(value).map_err(|cause| refused(format!("cannot set `{name}`: {cause}")))?;
                Ok(Override::new(module, variable, value))
            };
            let overrides = point.iter().map(set).collect::<Result<Vec<_>, StudyError>>()?;
            let run = Run::with(workflow, scenario, mix, &overrides).map_err(|cause| refused(cause.to_string()))?;
            Ok(run.recording(&columns))
        };
        let runs = scenarios.iter().cartesian_product(points.iter().enumerate()).map(plan);
        let sweep = Self { workflow, points, scenarios, signals, runs: runs.collect::<Result<_, StudyError>>()? };
        match sweep.headers().iter().map(|header| &header.name).duplicates().next() {
            Some(name) => Err(StudyError::Usage(format!("the table would have two columns `{name}`; rename that KPI"))),
            None => Ok(sweep),
        }
    }

    fn headers(&self) -> Vec<Header> {
        let [point, scenario, failure] = LABELS.map(|(name, kind)| Header { kind, ..Header::real(name) });
        let parameter = |name: &String| match self.points.iter().all(|point| point[name].is_number()) {
            true => Header::real(name),
            false => Header { kind: Kind::Text, ..Header::real(name) },
        };
        let kpis = self.workflow.kpis.iter().map(|kpi| Header { unit: kpi.unit.clone(), ..Header::real(&kpi.name) });
        let results = match self.signals.is_empty() {
            true => self.points[0].keys().map(parameter).chain(kpis).collect(),
            false => self.signals.clone(),
        };
        [vec![point, scenario], results, vec![failure]].concat()
    }

    /// A run that fails has no KPIs, and its signals end at the failure.
    pub fn run(&self, campaign: &Campaign, table: &Path) -> Result<Swept, StudyError> {
        // Stored points can be used only if the first of each scenario still gives what it gave then.
        let unsealed = || self.runs.chunks(self.points.len()).filter(|runs| !runs[0].is_sealed());
        let beside = unsealed().flat_map(|runs| &runs[1..]).take(campaign.width()).cloned().collect();
        let first = unsealed().map(|runs| runs[0].clone()).collect_vec();
        campaign.run_checked_beside(&first, &Guesses { plain: beside, ..Guesses::default() })?;
        let (outcomes, headers) = (campaign.run(&self.runs)?, self.headers());
        let (mut writer, mut texts, mut swept) = (Writer::create(table, &headers)?, Texts::default(), Swept::default());
        for (scenario, outcomes) in self.scenarios.iter().zip(outcomes.chunks(self.points.len())) {
            let kpis = self.workflow.criteria(&scenario.name).kpis;
            let places: IndexMap<&str, usize> = kpis.iter().enumerate().map(|(at, kpi)| (&*kpi.name, at)).collect();
            let mut valueless = IndexMap::new();
            for (point, outcome) in outcomes.iter().enumerate() {
                let failure = outcome.failure.as_ref().map(|failure| format!("{failure:#}")).unwrap_or_default();
                let (first, last) = ([point as f64, texts.cell(&scenario.name)], texts.cell(&failure));
                let own = outcome.failure.clone().filter(|_| !scenario.is_combined());
                swept.failures.extend(own.map(|failure| FailedPoint { point, failure }));
                if !self.signals.is_empty() {
                    self.write_signals(outcome, (first, last), &texts, &mut writer)?;
                    continue;
                }
                let values = if outcome.failure.is_some() { Vec::new() } else { scan(outcome, &[], &kpis)? };
                for (kpi, error) in kpis.iter().zip(&values).filter_map(|(kpi, it)| Some((kpi, it.as_ref().err()?))) {
                    valueless.entry(&kpi.name).or_insert_with(|| format!("first at point {point}: {error}"));
                }
                let parameters = headers[2..2 + self.points[0].len()].iter().map(|header| {
                    match (&self.points[point][&header.name], header.kind) {
                        (serde_json::Value::String(text), _) => texts.cell(text),
                        (value, Kind::Text) => texts.cell(&value.to_string()),
                        (value, _) => value.as_f64().unwrap_or(f64::NAN),
                    }
                });
                let value = |name: &str| values.get(*places.get(name)?)?.as_ref().ok().copied();
                let results = self.workflow.kpis.iter().map(|kpi| value(&kpi.name).unwrap_or(f64::NAN));
                let row = first.into_iter().chain(parameters).chain(results).chain([last]).collect_vec();
                writer.row(&row, &texts)?;
            }
            let warning = |(kpi, why)| format!("the KPI {kpi} has no value in {}, {why}", scenario.name);
            swept.warnings.extend(valueless.into_iter().map(warning));
        }
        swept.warnings.extend(campaign.warnings());
        Ok(writer.finish().map(|()| swept)?)
    }

    fn write_signals(
        &self,
        outcome: &Outcome,
        (first, last): ([f64; 2], f64),
        texts: &Texts,
        writer: &mut Writer,
    ) -> Result<(), StudyError> {
        if outcome.rows == 0 {
            let row = first.into_iter().chain(self.signals.iter().map(|it| it.kind.cell(f64::NAN))).chain([last]);
            return Ok(writer.row(&row.collect_vec(), texts)?);
        }
        let table = outcome.columns(&self.signals.iter().skip(1).map(|header| &header.name).collect_vec())?;
        let columns = self.signals.iter().filter_map(|header| table.column(&header.name)).collect_vec();
        let mut row = Vec::new();
        for at in 0..table.rows() {
            row.clear();
            row.extend(first.into_iter().chain(columns.iter().map(|column| column.cells[at])).chain([last]));
            writer.row(&row, texts)?;
        }
        Ok(())
    }
}

/// The time, and the columns of numbers that `patterns` name.
fn signals(headers: Vec<Header>, patterns: &[String]) -> Result<Vec<Header>, StudyError> {
    if let Some(pattern) =
        patterns.iter().find(|it| *it != TIME && scan::columns(&headers, std::slice::from_ref(it)).is_empty())
    {
        let hint = words::suggest(pattern, headers.iter().skip(1).map(|header| header.name.as_str()));
        return Err(StudyError::Usage(format!("--signals `{pattern}` matches no signal of numbers; {hint}")));
    }
    let names = [vec![TIME.to_owned()], scan::columns(&headers, patterns)].concat();
    let by_name: IndexMap<&str, &Header> = headers.iter().map(|header| (&*header.name, header)).collect();
    Ok(names.iter().map(|name| by_name[&**name].clone()).collect())
}
