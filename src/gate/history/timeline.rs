//! A workflow's nights and approvals in order, with what changed between them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::record::{Entry, Event, Record};
use crate::digest::Digest;
use crate::engine::Mix;

#[derive(Default, Serialize)]
pub struct Timeline {
    /// Oldest first.
    pub events: Vec<Moment>,
    pub kpis: Vec<Course>,
}

/// A night or an approval.
#[derive(Serialize)]
pub struct Moment {
    /// An RFC 3339 time.
    pub date: String,
    pub event: Event,
    /// An approval that was made with another store has the date of the first night that was held to it.
    pub first_seen: bool,
    pub reason: Option<String>,
    /// For a night, since the event before. For an approval, since the approval before.
    pub changes: Vec<Change>,
    pub culprits: Mix,
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    /// `added`, `removed` or `changed`.
    pub kind: &'static str,
    /// Before and after, where an FMU calls them differently.
    pub versions: Option<[String; 2]>,
}

/// One KPI in one scenario, for as long as it keeps its formula and its unit.
#[derive(Serialize)]
pub struct Course {
    pub scenario: String,
    pub name: String,
    pub expression: String,
    pub unit: Option<String>,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    /// Its place among the events.
    pub event: usize,
    pub value: f64,
    pub reference: f64,
    pub limit: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub passed: bool,
}

impl Timeline {
    pub(super) fn of(records: &[Record]) -> Self {
        let (mut events, mut courses) = (Vec::new(), IndexMap::<_, Vec<Point>>::new());
        let mut units = first_units(records);
        let (mut last, mut approved): (Option<&Record>, Option<&Record>) = (None, None);
        let mut baseline = None;
        for record in records {
            let Some(date) = record.time().map(super::record::date) else { continue };
            let moment = |event, first_seen, before: Option<&Record>| Moment {
                date: date.clone(),
                event,
                first_seen,
                reason: record.reason.clone().filter(|_| event == Event::Approved),
                changes: before.map(|before| changes(before, record)).unwrap_or_default(),
                culprits: record.culprits.iter().filter(|_| !first_seen).cloned().collect(),
            };
            if !record.is_night() {
                events.push(moment(Event::Approved, false, approved.replace(record)));
            } else {
                if record.baseline.is_some() && record.baseline != baseline {
                    events.push(moment(Event::Approved, true, None));
                    approved = None;
                }
                let by_kpis =
                    if record.kpis.iter().all(|kpi| kpi.night.passed) { Event::Passed } else { Event::Failed };
                events.push(moment(record.event.unwrap_or(by_kpis), false, last));
            }
            for entry @ Entry { night, limit, min, max, .. } in &record.kpis {
                let unit = units.entry(key(entry)).or_default();
                if limit.is_some() {
                    *unit = entry.unit.as_ref();
                }
                let (value, reference, passed, event) = (night.value, night.reference, night.passed, events.len() - 1);
                let point = Point { event, value, reference, limit: *limit, min: *min, max: *max, passed };
                courses.entry((key(entry), *unit)).or_default().push(point);
            }
            (last, baseline) =
                (Some(record).filter(|it| !it.modules.is_empty()).or(last), record.baseline.or(baseline));
        }
        let course = |((names, unit), points): (([&String; 3], Option<&String>), _)| {
            let [scenario, name, expression] = names.map(String::clone);
            Course { scenario, name, expression, unit: unit.cloned(), points }
        };
        Self { events, kpis: courses.into_iter().map(course).collect() }
    }
}

fn key(entry: &Entry) -> [&String; 3] {
    [&entry.scenario, &entry.name, &entry.expression]
}

/// An entry without a record of its unit has that of the first one with it, if both were held to the same value.
fn first_units(records: &[Record]) -> HashMap<[&String; 3], Option<&String>> {
    let (mut references, mut units) = (HashMap::new(), HashMap::new());
    for entry in records.iter().flat_map(|record| &record.kpis) {
        let reference = entry.night.reference;
        match entry.limit {
            None => _ = references.insert(key(entry), reference),
            Some(limit) => {
                let is_alike = references.get(&key(entry)).is_some_and(|before| (before - reference).abs() <= limit);
                units.entry(key(entry)).or_insert(entry.unit.as_ref().filter(|_| is_alike));
            }
        }
    }
    units
}

/// The connections of an added or removed module are part of that change.
fn changes(before: &Record, after: &Record) -> Vec<Change> {
    let differences = |old: &BTreeMap<String, Digest>, new: &BTreeMap<String, Digest>| {
        let names: BTreeSet<&String> =
            old.keys().chain(new.keys()).filter(|_| !old.is_empty() && !new.is_empty()).collect();
        let change = |name: &String| {
            let kind = match (old.get(name), new.get(name)) {
                (None, _) => "added",
                (_, None) => "removed",
                (old, new) if old == new => return None,
                _ => "changed",
            };
            let versions = before.versions.get(name).zip(after.versions.get(name)).filter(|(old, new)| old != new);
            Some(Change { name: name.clone(), kind, versions: versions.map(|(old, new)| [old.clone(), new.clone()]) })
        };
        names.into_iter().filter_map(change).collect::<Vec<_>>()
    };
    let (mut changes, others) =
        (differences(&before.modules, &after.modules), differences(&before.setup, &after.setup));
    let whole = changes.iter().filter(|change| change.kind != "changed");
    let wirings: Vec<String> = whole.map(|change| format!("wiring:{}.", change.name)).collect();
    changes.extend(others.into_iter().filter(|other| !wirings.iter().any(|start| other.name.starts_with(start))));
    changes
}
