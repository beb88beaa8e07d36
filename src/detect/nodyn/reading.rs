//! Judges a replay without statistics: on the same inputs and from the same state, an unchanged module gives
//! exactly the same outputs.

use serde::Serialize;

use super::differences::Differences;
use crate::detect::experiment::{Experiment, own_or_all, variable_of};
use crate::detect::{Named, Options};
use crate::engine::ReplayKind;

/// What a replay shows of one module.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum ReplayResult {
    /// It has no difference of its own.
    Same,
    /// It differs in `rows` rows where nothing else can be the cause. The first is at `time`, in `signal`.
    Differs { rows: usize, time: f64, signal: String },
    /// Its differences could come from noise or another module, so they were tested against its switch.
    Tested { p_value: f64, significant: bool },
    /// Such a test was needed, and the schedule does not allow it.
    Unclear,
}

impl ReplayResult {
    pub fn is_faulty(&self) -> bool {
        matches!(self, Self::Differs { .. } | Self::Tested { significant: true, .. })
    }
}

/// One module, step by step.
struct Trace {
    columns: Vec<usize>,
    /// False if no column bears its name, and `columns` are therefore all columns.
    owns_columns: bool,
    updated: Vec<bool>,
    differs: Vec<bool>,
}

impl Trace {
    /// Whether the module could be the origin of a difference in this step.
    fn active(&self, step: usize) -> bool {
        self.updated[step] && self.differs[step]
    }
}

pub(super) fn read(
    experiment: &Experiment,
    pairs: &[(Named, Named)],
    differences: &Differences,
    options: &Options,
) -> Vec<ReplayResult> {
    let steps = 0..experiment.steps();
    let trace = |(index, module): (usize, &String)| {
        let columns = own_or_all(module, &differences.names);
        Trace {
            owns_columns: columns.iter().any(|&index| variable_of(module, &differences.names[index]).is_some()),
            updated: experiment.runs.iter().flat_map(|run| &run.updated[index][1..]).copied().collect(),
            differs: differences.any(columns.iter().copied()),
            columns,
        }
    };
    let traces: Vec<Trace> = experiment.modules.iter().enumerate().map(trace).collect();
    let active: Vec<usize> = steps.clone().map(|step| traces.iter().filter(|t| t.active(step)).count()).collect();

    let mut readings = Vec::new();
    for (module, trace) in experiment.modules.iter().zip(&traces) {
        let disturbed = trace.owns_columns.then(|| disturbed_inputs(module, pairs, options)).flatten();
        let alone = |step: &usize| match &disturbed {
            Some(disturbed) => !disturbed[*step],
            None => active[*step] == usize::from(trace.active(*step)),
        };
        let own: Vec<usize> = steps.clone().filter(|&step| trace.differs[step]).filter(alone).collect();
        // A difference while the reference version ran is noise, unless that version carries on from a changed state.
        let remembers = trace.owns_columns && options.replay == Some(ReplayKind::PerModule);
        let controls: Vec<usize> = steps.clone().filter(|&step| !trace.updated[step]).filter(alone).collect();
        let exact = remembers || (2 * controls.len() >= own.len() && !controls.iter().any(|&step| trace.differs[step]));
        readings.push(match own.first() {
            Some(&first) if exact => {
                let column = trace.columns.iter().find(|&&column| differences.values[(first, column)] != 0.0);
                let mut times = pairs.iter().flat_map(|(switched, _)| &switched.table.time()[1..]);
                ReplayResult::Differs {
                    rows: own.len(),
                    time: times.nth(first).copied().unwrap_or_default(),
                    signal: column.map(|&column| differences.names[column].clone()).unwrap_or_default(),
                }
            }
            _ => ReplayResult::Unclear,
        });
    }

    let culprits: Vec<&Trace> = traces.iter().zip(&readings).filter(|(_, r)| r.is_faulty()).map(|(t, _)| t).collect();
    let free: Vec<usize> = steps.filter(|&step| !culprits.iter().any(|culprit| culprit.active(step))).collect();
    for (trace, reading) in traces.iter().zip(&mut readings).filter(|(_, reading)| !reading.is_faulty()) {
        let seen = free.iter().any(|&step| trace.updated[step]);
        let explained = seen && !free.iter().any(|&step| trace.active(step));
        if explained || !trace.differs.contains(&true) {
            *reading = ReplayResult::Same;
        }
    }
    readings
}

/// For each step, whether the module's inputs in the replay were not those in the switched run. None if unknown.
fn disturbed_inputs(module: &str, pairs: &[(Named, Named)], options: &Options) -> Option<Vec<bool>> {
    let sources: Vec<String> = match (options.replay, &options.wiring) {
        (Some(ReplayKind::PerModule), _) => Vec::new(),
        (_, Some(wiring)) => {
            wiring.inputs_of(module).filter(|input| input.same_row).map(|input| input.source.clone()).collect()
        }
        (_, None) => return None,
    };
    let inputs = Differences::of(pairs, &sources);
    (inputs.names.len() == sources.len()).then(|| inputs.any(0..sources.len()))
}
