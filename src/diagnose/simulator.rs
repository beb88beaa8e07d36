//! The search's laboratory on real FMUs: turns its requests into runs for a campaign, and their tables into answers.

use std::collections::{BTreeMap, HashMap};

use super::comparison::kpi_values;
use super::distance::{self, Size, Yardstick};
use super::graph::{Graph, inputs};
use super::{Ends, Study};
use crate::campaign::Outcome;
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::search::{
    Answer, Breakdown, Distance, Lab, Mismatch, Problem, Replay, Request, SHORT, Trial, in_tolerances,
};
use crate::table::owner;
use crate::workflow::{PLATFORM, Side};

pub struct Laboratory<'a> {
    study: &'a Study<'a>,
    graph: &'a Graph,
    problem: &'a Problem,
    ends: &'a [Ends],
    /// Of W0's columns, by scenario.
    sizes: Vec<HashMap<String, Size>>,
    finished: BTreeMap<Trial, (Outcome, Vec<f64>)>,
}

impl<'a> Laboratory<'a> {
    pub fn new(study: &'a Study, graph: &'a Graph, problem: &'a Problem, ends: &'a [Ends]) -> Result<Self, StudyError> {
        let mut finished = BTreeMap::new();
        for (scenario, (ends, kpis)) in ends.iter().zip(&problem.scenarios).enumerate() {
            for (side, kpis) in [(Side::Reference, &kpis.reference), (Side::Updated, &kpis.updated)] {
                finished.insert(Trial::new(scenario, problem.end(side)), (ends.outcome(side).clone(), kpis.clone()));
            }
        }
        let sizes = ends.iter().map(|ends| distance::sizes(&ends.reference)).collect::<Result<_, _>>()?;
        Ok(Self { study, graph, problem, ends, sizes, finished })
    }

    fn plan(&self, request: &Request) -> Result<Run, String> {
        match request {
            Request::Trial { trial, playback } => self.plan_trial(trial, *playback).map_err(|error| error.to_string()),
            Request::Replay(replay) => self.plan_replay(replay),
        }
    }

    fn plan_mix(&self, scenario: usize, mix: &Mix, short: bool) -> Result<Run, PlanError> {
        let run = Run::of(self.study.workflow, self.study.scenarios[scenario], mix)?;
        let steps = if short { (run.steps as f64 * SHORT).ceil() as u64 } else { run.steps };
        Ok(run.first(steps))
    }

    fn plan_trial(&self, trial: &Trial, playback: Option<Side>) -> Result<Run, PlanError> {
        let whole = self.plan_mix(trial.scenario, &trial.mix, trial.short)?.repeat(trial.repeat);
        let Some(side) = playback else { return Ok(whole) };
        let changed = &self.problem.end(side) ^ &trial.mix;
        if changed.contains(PLATFORM) || self.study.campaign.stored(&whole).is_some() {
            return Ok(whole);
        }
        let live: Vec<String> = self.graph.affected(changed).into_iter().collect();
        if self.study.workflow.modules.iter().all(|module| live.contains(&module.name)) {
            return Ok(whole);
        }
        // A recording may lack a column that only this mix reads.
        Ok(whole.clone().only(&live, &self.ends[trial.scenario].outcome(side).recorded()).unwrap_or(whole))
    }

    pub fn plan_replay(&self, replay: &Replay) -> Result<Run, String> {
        if replay.unit.contains(PLATFORM) {
            return Err("the solver settings cannot be replayed alone".into());
        }
        let (end, is_control) = (self.problem.end(replay.on), replay.version == replay.on);
        let mix = if is_control { end } else { &end ^ &replay.unit };
        let modules = self.study.workflow.modules.iter().filter(|module| {
            let rewired = inputs(module).flat_map(|input| &input.brought_by).any(|by| replay.unit.contains(by));
            replay.unit.contains(&module.name) || rewired && !is_control
        });
        let live: Vec<&str> = modules.map(|module| module.name.as_str()).collect();
        let recorded = self.ends[replay.scenario].outcome(replay.on).recorded();
        let run = self.plan_mix(replay.scenario, &mix, replay.short).and_then(|run| run.only(&live, &recorded));
        let run = run.map_err(|error| error.to_string())?;
        let outputs = run.headers().into_iter().map(|header| header.name).filter(|name| live.contains(&owner(name)));
        let outputs: Vec<String> = outputs.collect();
        Ok(run.recording(&outputs))
    }

    fn answer(&mut self, request: &Request, outcome: Outcome) -> Result<Answer, StudyError> {
        match (request, &outcome.failure) {
            // The recording got through the same inputs, so this is a difference.
            (Request::Replay(_), Some(_)) => Ok(Answer::Replayed(Mismatch { relevant: 1.0, any: 1.0 })),
            (Request::Replay(replay), None) => {
                let recording = self.ends[replay.scenario].outcome(replay.on);
                Ok(Answer::Replayed(distance::mismatch(
                    self.graph,
                    [recording, &outcome],
                    &self.sizes[replay.scenario],
                )?))
            }
            (Request::Trial { .. }, Some(failure)) => {
                Ok(Answer::Failed(Breakdown { module: Some(failure.module.clone()), cause: format!("{failure:#}") }))
            }
            (Request::Trial { trial, .. }, None) => {
                match if trial.short { Ok(Vec::new()) } else { kpi_values(self.study.workflow, &outcome)? } {
                    Ok(kpis) => {
                        self.finished.insert(trial.clone(), (outcome, kpis.clone()));
                        Ok(Answer::Kpis(kpis))
                    }
                    Err(cause) => Ok(Answer::Failed(Breakdown { module: None, cause })),
                }
            }
        }
    }

    fn yardstick(&self, scenario: usize) -> Yardstick<'_> {
        let (workflow, limits) = (self.study.workflow, &self.problem.scenarios[scenario].limits);
        Yardstick { workflow, sizes: &self.sizes[scenario], limits }
    }

    fn finished(&self, trial: &Trial) -> Result<&(Outcome, Vec<f64>), StudyError> {
        self.finished
            .get(trial)
            .ok_or_else(|| StudyError::Control(format!("the search lost its run of {:?}", trial.mix)))
    }

    /// How far a trial leaves each tube around W0.
    pub fn tube_excesses(&self, trial: &Trial) -> Result<Vec<f64>, StudyError> {
        let outcomes = [&self.ends[trial.scenario].reference, &self.finished(trial)?.0];
        Ok(self.yardstick(trial.scenario).tubes(outcomes)?.0)
    }
}

impl Lab for Laboratory<'_> {
    type Error = StudyError;

    fn affordable(&mut self, requests: &[Request]) -> Result<usize, StudyError> {
        let Some(mut left) = self.study.steps_left() else { return Ok(requests.len()) };
        let prices =
            requests.iter().map(|request| self.plan(request).map_or(0, |run| self.study.campaign.price(&[run])));
        Ok(prices.map_while(|price| left.checked_sub(price).map(|rest| left = rest)).count())
    }

    fn run(&mut self, requests: &[Request]) -> Result<Vec<Answer>, StudyError> {
        let plans: Vec<Result<Run, String>> = requests.iter().map(|request| self.plan(request)).collect();
        let runs: Vec<Run> = plans.iter().flatten().cloned().collect();
        let mut outcomes = self.study.campaign.run(&runs)?.into_iter();
        let answer = |(request, plan): (&Request, Result<Run, String>)| match plan.map(|_| outcomes.next()) {
            Ok(Some(outcome)) => self.answer(request, outcome),
            unplanned => Ok(Answer::Failed(Breakdown { module: None, cause: unplanned.err().unwrap_or_default() })),
        };
        requests.iter().zip(plans).map(answer).collect()
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, StudyError> {
        let ((first, first_kpis), (second, second_kpis)) = (self.finished(from)?, self.finished(to)?);
        let (workflow, yardstick) = (self.study.workflow, self.yardstick(from.scenario));
        let platform = workflow.updated_platform.filter(|_| to.mix.contains(PLATFORM)).unwrap_or(workflow.platform);
        // Modules that lead nowhere cannot explain a gap, but the noise control names them too.
        let counts = |module: &str| to.repeat > 0 || self.graph.relevant.contains(module);
        let (swing, origins) = yardstick.swing_and_origins([first, second], platform.coupling, counts)?;
        if to.short {
            return Ok(Distance { origins, ..Distance::default() });
        }
        let (tubes, tube_swing) = yardstick.tubes([first, second])?;
        let kpis = first_kpis.iter().zip(second_kpis).zip(yardstick.limits);
        let kpis = kpis.map(|((first, second), &limit)| in_tolerances((second - first).abs(), limit));
        let excess = kpis.chain(tubes).fold(0.0, f64::max);
        Ok(Distance { excess, swing: swing.max(tube_swing).max(excess), origins })
    }
}
