//! Gathers the curves for the page of `adioss run`.

use itertools::Itertools;

use crate::campaign::{Campaign, Outcome};
use crate::cli::exit::Stop;
use crate::compare::scan::{self, Plot, Runaway};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::search::reachable;
use crate::table::{Header, Kind, owner};
use crate::words;
use crate::workflow::{Module, Scenario, Workflow};

/// How many of the signals that ran away, and how many around the module that failed, are drawn unasked.
const AROUND_FAILURE: usize = 8;

type Runaways = Vec<(Header, Runaway)>;

/// Refuses, before any run is spent, a pattern that names nothing to draw.
pub fn check_patterns(
    workflow: &Workflow,
    scenarios: &[&Scenario],
    mix: &Mix,
    patterns: &[String],
) -> Result<(), Stop> {
    // A simulator's columns are not known yet.
    let (mut headers, patterns) = (Vec::new(), if workflow.simulator.is_some() { &[] } else { patterns });
    for scenario in scenarios.iter().filter(|_| !patterns.is_empty()) {
        headers.extend(Run::of(workflow, scenario, mix)?.parts().iter().flat_map(Run::headers));
    }
    let numbers = || headers.iter().filter(|it| it.kind != Kind::Text).map(|it| it.name.as_str()).unique().skip(1);
    match patterns.iter().find(|pattern| !numbers().any(|name| words::matches(pattern, name))) {
        Some(pattern) => Err(Stop::usage(format!(
            "--plot `{pattern}` matches no signal of numbers; {}",
            words::suggest(pattern, numbers())
        ))),
        None => Ok(()),
    }
}

/// The curves that `patterns` name, or else those under the KPIs and tubes, and the signals that ran away before the
/// first failure. That run comes first.
pub fn curves(
    workflow: &Workflow,
    mix: &Mix,
    outcomes: &[Outcome],
    patterns: &[String],
    campaign: &Campaign,
) -> Result<(Plot, Option<Runaways>), StudyError> {
    let patterns = if patterns.is_empty() { &workflow.watched_columns() } else { patterns };
    let mut runs: Vec<&Outcome> = outcomes.iter().flat_map(Outcome::parts).unique_by(|it| &it.run.scenario).collect();
    runs.sort_by_key(|outcome| outcome.failure.is_none());
    let failed = runs.first().filter(|outcome| outcome.rows > 1).and_then(|it| Some((*it, it.failure.as_ref()?)));
    let whole = failed.map(|(outcome, _)| with_all_columns(workflow, mix, outcome, campaign)).transpose()?.flatten();
    let mut drawn: Vec<_> = runs.iter().map(|&it| (vec![it], scan::columns(&it.headers(), patterns))).collect();
    let Some((whole, (_, failure))) = whole.as_ref().zip(failed) else { return Ok((Plot::of(&drawn)?, None)) };

    let mut runaways = scan::runaways(whole)?;
    let feeds = |it: &Module| it.inputs().map(|input| (owner(&input.source).into(), it.name.clone())).collect_vec();
    let feeds: Vec<(String, String)> = workflow.modules.iter().flat_map(feeds).unique().collect();
    let reach = |name: &str| reachable([owner(name).into()].into(), feeds.iter().map(|(from, to)| (from, to))).len();
    // Of those that begin in one row, the one upstream comes first.
    for tied in runaways.chunk_by_mut(|a, b| a.1.time == b.1.time).take(1) {
        tied.sort_by_cached_key(|(header, _)| (std::cmp::Reverse(reach(&header.name)), header.name.clone()));
    }
    let inputs = workflow.module(&failure.module).into_iter().flat_map(Module::inputs).map(|it| it.source.clone());
    let around = scan::columns(&whole.run.headers(), &inputs.chain([format!("{}.*", failure.module)]).collect_vec());
    let first = runaways.iter().take(AROUND_FAILURE).map(|(header, _)| header.name.clone());
    let columns = first.chain(around.into_iter().take(AROUND_FAILURE)).chain(drawn[0].1.clone()).unique().collect();
    drawn[0] = (vec![whole], columns);
    Ok((Plot::of(&drawn)?, Some(runaways)))
}

/// A failed run that kept only some columns is made again, short of its failure. None if it then ends earlier.
fn with_all_columns(
    workflow: &Workflow,
    mix: &Mix,
    failed: &Outcome,
    campaign: &Campaign,
) -> Result<Option<Outcome>, StudyError> {
    if failed.run.records_all() {
        return Ok(Some(failed.clone()));
    }
    let run = Run::of(workflow, workflow.scenario(&failed.run.scenario)?, mix)?.first(failed.rows - 1);
    Ok(Some(campaign.run_one(run)?).filter(|again| again.rows == failed.rows))
}
