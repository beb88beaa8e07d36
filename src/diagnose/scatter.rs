//! Measures how far slight perturbations move W0's KPIs and tubes.

use std::collections::BTreeMap;

use super::context::{Context, check_criteria};
use super::options::Options;
use super::simulator::CampaignSimulator;
use crate::campaign::Campaign;
use crate::compare::{Comparison, Pair, PairFailure};
use crate::engine::{self, Mix, WORLD_SERIES};
use crate::error::StudyError;
use crate::findings::{Cost, Scatter, Warning};
use crate::search::{self, Simulator};
use crate::workflow::{Scenario, Workflow};

/// The result of `adioss scatter`.
pub struct ScatterStudy {
    pub workflow: String,
    /// W0 against itself, which gives its values and their limits.
    pub comparisons: Vec<Comparison>,
    /// By scenario. One in which no perturbed run finished is missing.
    pub scatter: BTreeMap<String, Scatter>,
    /// Those among the missing whose results no perturbation reaches.
    pub unreached: Vec<String>,
    pub has_simulator: bool,
    pub cost: Cost,
    pub warnings: Vec<Warning>,
}

pub fn measure(workflow: &Workflow, scenarios: &[&Scenario], campaign: &Campaign) -> Result<ScatterStudy, StudyError> {
    check_criteria(workflow)?;
    let pairs = Pair::run(campaign, &Pair::plan(workflow, scenarios, &Mix::new())?, workflow)?;
    if let Some(PairFailure::Stopped(_, failure)) = Pair::first_failure(&pairs, workflow)? {
        return Err(Box::new(failure).into());
    }
    let (options, references) = (&Options::default(), engine::reference_runs(workflow, scenarios)?);
    let context = Context { workflow, scenarios, options, campaign, references, groups: Vec::new(), tell: &|_| () };
    let mut simulator = CampaignSimulator::new(&context, &pairs, &Mix::new())?;
    let problem = simulator.problem.clone();
    let measured = pairs.iter().zip(search::measure_scatter(&mut simulator, &problem)?);
    let unreached = pairs.iter().enumerate().filter(|(at, _)| !simulator.reaches(*at, WORLD_SERIES[0], &Mix::new()));
    Ok(ScatterStudy {
        unreached: unreached.map(|(_, pair)| pair.scenario().to_owned()).collect(),
        has_simulator: workflow.simulator.is_some(),
        workflow: workflow.path.display().to_string(),
        comparisons: pairs.iter().flat_map(|pair| pair.result.clone()).collect(),
        scatter: measured.filter_map(|(pair, scatter)| Some((pair.scenario().to_owned(), scatter?))).collect(),
        cost: Cost::so_far(campaign, workflow, scenarios)?,
        warnings: Warning::relayed(&[workflow.warnings.clone(), campaign.warnings()].concat()),
    })
}
