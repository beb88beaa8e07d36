//! The search's simulator on real FMUs: turns its requests into runs for a campaign, and their tables into replies.

use std::collections::{BTreeMap, HashMap};

use super::context::Context;
use super::graph::Graph;
use crate::campaign::{Failure, Outcome};
use crate::compare::distance::{self, Distance, Metric, Mismatch, Size, in_tolerances};
use crate::compare::{Pair, PairFailure, kpi_values};
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::findings::{Breakdown, Effect};
use crate::search::{
    Control, DITHER, Problem, REPLAY_DITHER, Replay, Reply, Request, SHORT_PART, ScenarioKpis, Simulator, Trial,
};
use crate::table::owner;
use crate::workflow::{Module, PLATFORM};

pub struct CampaignSimulator<'a> {
    pub context: &'a Context<'a>,
    pub pairs: &'a [Pair],
    pub problem: Problem,
    graph: Graph,
    /// Of W0's columns, by scenario.
    sizes: Vec<HashMap<String, Size>>,
    finished: BTreeMap<Trial, (Outcome, Vec<f64>)>,
}

impl<'a> CampaignSimulator<'a> {
    /// `hints` are the detectors' suspects.
    pub fn new(context: &'a Context, pairs: &'a [Pair], hints: &Mix) -> Result<Self, StudyError> {
        let (graph, updates) = (Graph::of(context.workflow), context.updates());
        let (mut scenarios, mut finished) = (Vec::new(), BTreeMap::new());
        for (scenario, pair) in pairs.iter().enumerate() {
            let kpis = || pair.result.iter().flat_map(|result| &result.kpis);
            let (reference, updated): (Vec<_>, Vec<_>) = kpis().map(|kpi| (kpi.reference, kpi.updated)).unzip();
            finished.insert(Trial::new(scenario, Mix::new()), (pair.reference.clone(), reference.clone()));
            finished.insert(Trial::new(scenario, updates.clone()), (pair.updated.clone(), updated.clone()));
            let (name, steps) = (pair.scenario().to_owned(), pair.reference.run.steps as usize);
            scenarios.push(ScenarioKpis {
                name,
                steps,
                reference,
                updated,
                limits: kpis().map(|kpi| kpi.limit).collect(),
                bounds: kpis().enumerate().filter_map(|(at, kpi)| Some((at, kpi.crossed_bound()?))).collect(),
                breakdown: pair.result.as_ref().err().map(|failure| match failure {
                    PairFailure::Stopped(_, failure) => stopped(failure),
                    PairFailure::NoValue(_, error) => Breakdown { module: None, cause: error.to_string() },
                }),
            });
        }
        let problem = Problem {
            groups: context.groups.clone(),
            scenarios,
            feeds: graph.feeds.clone(),
            // A module that leads to no KPI can still fail.
            unconnected: if pairs.iter().all(|pair| pair.result.is_ok()) {
                &updates - &graph.relevant
            } else {
                Mix::new()
            },
            width: context.width(),
            hints: hints & &updates,
        };
        let sizes = pairs.iter().map(|pair| distance::sizes(&pair.reference)).collect::<Result<_, _>>()?;
        Ok(Self { context, pairs, problem, graph, sizes, finished })
    }

    fn plan(&self, request: &Request) -> Result<Run, String> {
        match request {
            Request::Trial { trial, playback, nearer } => {
                let base = nearer.clone().or(playback.map(|side| self.problem.mix_of(side)));
                self.plan_trial(trial, base).map_err(|error| error.to_string())
            }
            Request::Replay(replay) => self.plan_replay(replay),
        }
    }

    fn plan_mix(&self, scenario: usize, mix: &Mix, short: bool) -> Result<Run, PlanError> {
        let run = Run::of(self.context.workflow, self.context.scenarios[scenario], mix)?;
        let steps = if short { (run.steps as f64 * SHORT_PART).ceil() as u64 } else { run.steps };
        Ok(run.first(steps))
    }

    /// Plays back from the run of the mix `base` whatever the trial cannot change.
    fn plan_trial(&self, trial: &Trial, base: Option<Mix>) -> Result<Run, PlanError> {
        let whole = self.plan_mix(trial.scenario, &trial.mix, trial.short)?.repeat(trial.repeat);
        let blend = trial.control.as_ref().and_then(Control::blend);
        let whole = match (&trial.control, blend) {
            (Some(Control::Dithered(seed)), _) => whole.dithered(*seed, DITHER),
            (_, Some((updates, blend))) => {
                self.check_blend(updates)?;
                whole.blended(&self.plan_mix(trial.scenario, &(&trial.mix | updates), false)?, updates, blend)?
            }
            _ => whole,
        };
        let base = base.and_then(|mix| self.finished.get_key_value(&Trial::new(trial.scenario, mix)));
        let Some((base, (recording, _))) = base else { return Ok(whole) };
        let mut changed = &base.mix ^ &trial.mix;
        changed.extend(blend.iter().flat_map(|(updates, _)| updates.iter().cloned()));
        if changed.contains(PLATFORM) || self.context.campaign.stored(&whole).is_some() {
            return Ok(whole);
        }
        let live: Vec<String> = self.graph.affected(changed).into_iter().collect();
        if self.context.workflow.modules.iter().all(|module| live.contains(&module.name)) {
            return Ok(whole);
        }
        // A recording may lack a column that only this mix reads.
        Ok(whole.clone().only(&live, &recording.recorded()).unwrap_or(whole))
    }

    /// A blend needs both versions of each update side by side, on the same connections.
    fn check_blend(&self, updates: &Mix) -> Result<(), PlanError> {
        let modules = &self.context.workflow.modules;
        let rewiring = modules.iter().flat_map(Module::inputs).filter_map(|input| input.brought_by.as_deref());
        let with_one_seat =
            modules.iter().filter(|module| module.seats() == Some(1)).map(|module| module.name.as_str());
        match rewiring.chain(with_one_seat).chain([PLATFORM]).find(|name| updates.contains(*name)) {
            Some(name) => {
                Err(PlanError::Module { module: name.into(), cause: "its versions cannot be blended".into() })
            }
            None => Ok(()),
        }
    }

    pub fn plan_replay(&self, replay: &Replay) -> Result<Run, String> {
        if replay.group.contains(PLATFORM) {
            return Err("the solver settings cannot be replayed alone".into());
        }
        let (end, is_control) = (self.problem.mix_of(replay.on), replay.version == replay.on);
        let mix = if is_control { end } else { &end ^ &replay.group };
        let modules = self.context.workflow.modules.iter().filter(|module| {
            let rewired = module.inputs().flat_map(|input| &input.brought_by).any(|by| replay.group.contains(by));
            replay.group.contains(&module.name) || rewired && !is_control
        });
        let live: Vec<&str> = modules.map(|module| module.name.as_str()).collect();
        let recorded = self.pairs[replay.scenario].outcome(replay.on).recorded();
        let run = self.plan_mix(replay.scenario, &mix, replay.short).and_then(|run| run.only(&live, &recorded));
        let run = run.map_err(|error| error.to_string())?;
        let run = if let Some(seed) = replay.dither { run.dithered(seed, REPLAY_DITHER) } else { run };
        let outputs = run.headers().into_iter().map(|header| header.name).filter(|name| live.contains(&owner(name)));
        let outputs: Vec<String> = outputs.collect();
        Ok(run.recording(&outputs))
    }

    fn reply(&mut self, request: &Request, outcome: Outcome) -> Result<Reply, StudyError> {
        match (request, &outcome.failure) {
            (Request::Replay(_), Some(_)) => Ok(Reply::Replayed(Mismatch::STOPPED)),
            (Request::Replay(replay), None) => {
                let recording = self.pairs[replay.scenario].outcome(replay.on);
                let (sizes, relevant) = (&self.sizes[replay.scenario], &self.graph.relevant_columns);
                Ok(Reply::Replayed(distance::mismatch([recording, &outcome], sizes, relevant)?))
            }
            (Request::Trial { .. }, Some(failure)) => Ok(Reply::Failed(stopped(failure))),
            (Request::Trial { trial, .. }, None) => {
                match if trial.short { Ok(Vec::new()) } else { kpi_values(self.context.workflow, &outcome)? } {
                    Ok(kpis) => {
                        self.finished.insert(trial.clone(), (outcome, kpis.clone()));
                        Ok(Reply::Kpis(kpis))
                    }
                    Err(error) => Ok(Reply::Failed(Breakdown { module: None, cause: error.to_string() })),
                }
            }
        }
    }

    fn metric(&self, scenario: usize) -> Metric<'_> {
        let (workflow, limits) = (self.context.workflow, &self.problem.scenarios[scenario].limits);
        Metric { workflow, sizes: &self.sizes[scenario], limits }
    }

    fn finished(&self, trial: &Trial) -> Result<&(Outcome, Vec<f64>), StudyError> {
        self.finished
            .get(trial)
            .ok_or_else(|| StudyError::Control(format!("the search lost its run of {:?}", trial.mix)))
    }

    /// Of each update that has run alone.
    pub fn effects_alone(&self) -> Result<Vec<Effect>, StudyError> {
        let mut effects = Vec::new();
        for (trial, (outcome, values)) in self.finished.iter().filter(|(trial, _)| trial.is_plain()) {
            let Some(update) = trial.mix.first().filter(|_| trial.mix.len() == 1) else { continue };
            let ScenarioKpis { name, reference, .. } = &self.problem.scenarios[trial.scenario];
            effects.push(Effect {
                scenario: name.clone(),
                update: update.clone(),
                kpi_changes: values.iter().zip(reference).map(|(value, reference)| value - reference).collect(),
                tube_excesses: self.metric(trial.scenario).tubes([&self.pairs[trial.scenario].reference, outcome])?.0,
            });
        }
        Ok(effects)
    }
}

fn stopped(failure: &Failure) -> Breakdown {
    Breakdown { module: Some(failure.module.clone()), cause: format!("{failure:#}") }
}

impl Simulator for CampaignSimulator<'_> {
    type Error = StudyError;

    fn affordable(&mut self, requests: &[Request]) -> Result<usize, StudyError> {
        let Some(mut left) = self.context.steps_left() else { return Ok(requests.len()) };
        let prices =
            requests.iter().map(|request| self.plan(request).map_or(0, |run| self.context.campaign.price(&[run])));
        Ok(prices.map_while(|price| left.checked_sub(price).map(|rest| left = rest)).count())
    }

    fn run(&mut self, requests: &[Request]) -> Result<Vec<Reply>, StudyError> {
        let plans: Vec<Result<Run, String>> = requests.iter().map(|request| self.plan(request)).collect();
        let runs: Vec<Run> = plans.iter().flatten().cloned().collect();
        let mut outcomes = self.context.campaign.run(&runs)?.into_iter();
        let reply = |(request, plan): (&Request, Result<Run, String>)| match plan.map(|_| outcomes.next()) {
            Ok(Some(outcome)) => self.reply(request, outcome),
            unplanned => Ok(Reply::Failed(Breakdown { module: None, cause: unplanned.err().unwrap_or_default() })),
        };
        requests.iter().zip(plans).map(reply).collect()
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, StudyError> {
        let ((first, first_kpis), (second, second_kpis)) = (self.finished(from)?, self.finished(to)?);
        let (workflow, metric) = (self.context.workflow, self.metric(from.scenario));
        let platform = workflow.updated_platform.filter(|_| to.mix.contains(PLATFORM)).unwrap_or(workflow.platform);
        // Modules that lead to no KPI or tube cannot explain a gap, but the noise control names them too.
        let counts = |module: &str| to.repeat > 0 || self.graph.relevant.contains(module);
        let (swing, origins) = metric.swing_and_origins([first, second], platform.coupling, counts)?;
        if to.short {
            return Ok(Distance { origins, ..Distance::default() });
        }
        let (tubes, tube_swing) = metric.tubes([first, second])?;
        let kpis = first_kpis.iter().zip(second_kpis).zip(metric.limits);
        let kpis = kpis.map(|((first, second), &limit)| in_tolerances(second - first, limit));
        let distance = Distance { changes: kpis.chain(tubes).collect(), origins, ..Distance::default() };
        Ok(Distance { excess: distance.size(), swing: swing.max(tube_swing).max(distance.size()), ..distance })
    }
}
