//! The search's simulator on real FMUs: turns its requests into runs for a campaign, and their tables into replies.

use std::collections::BTreeMap;

use super::context::Context;
use super::graph::{self, Graph};
use super::news::News;
use super::recording::{Fingerprints, Recording};
use crate::campaign::{Failure, Outcome};
use crate::compare::distance::{self, Distance, Metric, Mismatch, Sizes, in_tolerances};
use crate::compare::worlds::ScenarioWorlds;
use crate::compare::{Pair, PairFailure, Repetition, check_lengths, kpi_values};
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::findings::{Breakdown, Effect};
use crate::search::{Control, Problem, Replay, Reply, Request, SHORT_PART, ScenarioKpis, Simulator, Stage, Trial};
use crate::table::owner;
use crate::workflow::{Module, PLATFORM, Until, Workflow};

pub struct CampaignSimulator<'a> {
    pub context: &'a Context<'a>,
    pub pairs: &'a [Pair],
    pub problem: Problem,
    /// Where the names in a mix are not the workflow's, what they stand for.
    pub planner: Option<Planner<'a>>,
    graph: Graph,
    /// Of W0's columns, by scenario.
    sizes: Vec<Sizes>,
    worlds: Vec<ScenarioWorlds>,
    recording: Recording,
    finished: BTreeMap<Trial, Finished>,
    /// By [`Request::key`], the runs that have gone out on a guess.
    guesses: BTreeMap<Request, Run>,
}

/// Gives the run of a mix in the scenario with this number.
pub type Planner<'a> = &'a dyn Fn(usize, &Mix) -> Result<Run, PlanError>;

struct Finished {
    outcome: Outcome,
    kpis: Vec<f64>,
    /// A repeat needs none, since it keeps all its columns.
    fingerprints: Fingerprints,
}

impl<'a> CampaignSimulator<'a> {
    /// `hints` are the detectors' suspects.
    pub fn new(context: &'a Context, pairs: &'a [Pair], hints: &Mix) -> Result<Self, StudyError> {
        let (graph, updates) = (Graph::of(context.workflow), context.updates());
        let (mut scenarios, mut finished) = (Vec::new(), BTreeMap::new());
        for (scenario, pair) in pairs.iter().enumerate() {
            let kpis = || pair.result.iter().flat_map(|result| &result.kpis);
            let (reference, updated): (Vec<_>, Vec<_>) = kpis().map(|kpi| (kpi.reference, kpi.updated)).unzip();
            for (mix, outcome, kpis) in
                [(Mix::new(), &pair.reference, &reference), (updates.clone(), &pair.updated, &updated)]
            {
                let fingerprints =
                    if outcome.failure.is_none() { Fingerprints::of(outcome, None)? } else { Fingerprints::default() };
                finished.insert(
                    Trial::new(scenario, mix),
                    Finished { outcome: outcome.clone(), kpis: kpis.clone(), fingerprints },
                );
            }
            let (name, steps) = (pair.scenario().to_owned(), steps(&pair.reference) as usize);
            scenarios.push(ScenarioKpis {
                name,
                steps,
                reference,
                updated,
                limits: kpis().map(|kpi| kpi.limit_to_explain()).collect(),
                bounds: kpis().enumerate().filter_map(|(at, kpi)| Some((at, kpi.crossed_bound()?))).collect(),
                breakdown: pair.result.as_ref().err().map(|failure| match failure {
                    PairFailure::Stopped(_, failure) => stopped(failure),
                    PairFailure::NoValue(_, error) => Breakdown { module: None, cause: error.to_string() },
                }),
            });
        }
        let step = context.workflow.platform.step;
        let pace = |module: &Module| Some((module.name.clone(), step.value() / module.reference.step?.value()));
        let whole = updates.iter().filter(|name| !is_updated_module(context.workflow, name));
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
            paces: context
                .workflow
                .modules
                .iter()
                .filter_map(pace)
                .chain(whole.map(|name| (name.clone(), f64::INFINITY)))
                .collect(),
            width: context.width(),
            is_opaque: context.workflow.simulator.is_some(),
            hints: hints & &updates,
            confined: graph::confined(context.workflow, context.scenarios),
        };
        let sizes = pairs.iter().map(|pair| distance::sizes(&pair.reference)).collect::<Result<_, _>>()?;
        let worlds = |pair: &Pair| {
            ScenarioWorlds::of(&pair.reference, &pair.updated.run, pair.result.is_ok().then_some(&pair.updated))
        };
        let (worlds, recording) = (pairs.iter().map(worlds).collect::<Result<_, _>>()?, Recording::of(context, &graph));
        Ok(Self {
            context,
            pairs,
            problem,
            planner: None,
            recording,
            graph,
            sizes,
            worlds,
            finished,
            guesses: BTreeMap::new(),
        })
    }

    fn plan(&self, request: &Request) -> Result<Run, String> {
        match (self.guesses.get(&request.key()), request) {
            (Some(run), _) => Ok(run.clone()),
            (_, Request::Trial { trial, .. }) => {
                self.plan_trial(trial, self.base(request)).map_err(|it| it.to_string())
            }
            (_, Request::Replay(replay)) => self.plan_replay(replay),
        }
    }

    /// The finished run from which `request` may play modules back.
    fn base(&self, request: &Request) -> Option<(&Trial, &Finished)> {
        let Request::Trial { trial, playback, nearer } = request else { return None };
        let mix = nearer.clone().or(playback.map(|side| self.problem.mix_of(side)))?;
        self.finished.get_key_value(&trial.beside(mix))
    }

    fn plan_mix(&self, scenario: usize, mix: &Mix, short: bool) -> Result<Run, PlanError> {
        let run = match self.planner {
            Some(plan) => plan(scenario, mix)?,
            None => Run::of(self.context.workflow, self.context.scenarios[scenario], mix)?,
        };
        let reference = self.pairs[scenario].reference.parts();
        run.map_parts(|at, part| {
            let steps = in_steps_of(&part, &reference[at]) as f64 * SHORT_PART;
            Ok(if short { part.first(steps.ceil() as u64) } else { part })
        })
    }

    /// Plays back from `base` whatever the trial cannot change.
    fn plan_trial(&self, trial: &Trial, base: Option<(&Trial, &Finished)>) -> Result<Run, PlanError> {
        let reference = &self.pairs[trial.scenario].reference;
        let (mut run, mut twins) = (self.plan_mix(trial.scenario, &trial.mix, trial.short)?, &Mix::new());
        match &trial.control {
            None => {}
            Some(Control::World(world)) => run = self.worlds[trial.scenario].perturb(run, *world),
            Some(Control::Turns(updates, seed)) => {
                self.check_turns(updates)?;
                let new = self.plan_mix(trial.scenario, &(&trial.mix | updates), false)?;
                run = run.map_parts(|at, part| {
                    let steps = in_steps_of(&part, &reference.parts()[at]);
                    part.ending_near(steps).taking_turns(&new.parts()[at], updates, *seed)
                })?;
                twins = updates;
            }
        }
        let changed = base.map(|(base, _)| &(&base.mix ^ &trial.mix) | twins);
        let live = changed.filter(|changed| self.are_updated_modules(changed)).map(|it| self.graph.affected(it));
        run.map_parts(|at, part| {
            let part = part.repeat(trial.repeat);
            // The noise control needs all columns to find which module differs first.
            let stays_whole = trial.repeat > 0 || self.context.campaign.stored(&part).is_some();
            let part = match &trial.control {
                _ if stays_whole => part,
                // These show whether the world is slight.
                Some(Control::World(_)) if trial.mix.is_empty() => {
                    part.recording_with_fingerprints(&self.graph.relevant_columns.iter().cloned().collect::<Vec<_>>())
                }
                _ => self.recording.reduced(part, !twins.is_empty()),
            };
            Ok(match base.zip(live.as_ref()) {
                Some(((_, base), live)) => self.played_back(part, live, &base.outcome.parts()[at]),
                None => part,
            })
        })
    }

    /// `run` with only the `live` modules simulated, where that is sound and saves something.
    fn played_back(&self, run: Run, live: &Mix, recording: &Outcome) -> Run {
        // A run that may end at another time than the recording would lack inputs, or be cut short.
        let moves_end =
            |until: &Until| *until == Until::End || until.columns().iter().any(|it| live.contains(owner(it)));
        if run.until.as_ref().is_some_and(moves_end)
            || self.context.workflow.modules.iter().all(|module| live.contains(&module.name))
            || self.context.campaign.stored(&run).is_some()
        {
            return run;
        }
        // A recording may lack a column that only this mix reads.
        run.clone().only(&live.iter().collect::<Vec<_>>(), &recording.recorded()).unwrap_or(run)
    }

    fn are_updated_modules(&self, names: &Mix) -> bool {
        names.iter().all(|name| is_updated_module(self.context.workflow, name))
    }

    /// Taking turns needs both versions of each update side by side, on the same connections.
    fn check_turns(&self, updates: &Mix) -> Result<(), PlanError> {
        let modules = &self.context.workflow.modules;
        let rewiring = modules.iter().flat_map(Module::inputs).filter_map(|input| Some(&input.when.as_ref()?.change));
        let with_one_seat = modules.iter().filter(|module| module.seats() == Some(1)).map(|module| &module.name);
        let others = updates.iter().filter(|name| !is_updated_module(self.context.workflow, name));
        match rewiring.chain(with_one_seat).chain(others).find(|name| updates.contains(*name)) {
            Some(name) => {
                Err(PlanError::Module { module: name.into(), cause: "its versions cannot run side by side".into() })
            }
            None => Ok(()),
        }
    }

    pub fn plan_replay(&self, replay: &Replay) -> Result<Run, String> {
        if !self.are_updated_modules(&replay.group) {
            return Err("only an updated module can be replayed alone".into());
        }
        let (end, is_control) = (self.problem.mix_of(replay.on), replay.version == replay.on);
        let mix = if is_control { end } else { &end ^ &replay.group };
        let modules = self.context.workflow.modules.iter().filter(|module| {
            let rewired = module.inputs().flat_map(|input| &input.when).any(|when| replay.group.contains(&when.change));
            replay.group.contains(&module.name) || rewired && !is_control
        });
        let live: Vec<&str> = modules.map(|module| module.name.as_str()).collect();
        let recorded = self.pairs[replay.scenario].outcome(replay.on).recorded();
        let run = self.plan_mix(replay.scenario, &mix, replay.short).and_then(|run| run.only(&live, &recorded));
        let run = run.map_err(|error| error.to_string())?;
        let outputs =
            run.parts()[0].outputs().map(|header| header.name.clone()).filter(|name| live.contains(&owner(name)));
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
                let (workflow, reference) = (self.context.workflow, &self.pairs[trial.scenario].reference);
                let kpis = match check_lengths(workflow, [reference, &outcome]) {
                    _ if trial.short => Ok(Vec::new()),
                    Ok(()) => kpi_values(workflow, &outcome)?,
                    Err(error) => Err(error),
                };
                match kpis {
                    Ok(kpis) => {
                        let fingerprints = match trial.repeat {
                            0 => Fingerprints::of(&outcome, self.base(request).map(|(_, base)| &base.fingerprints))?,
                            _ => Fingerprints::default(),
                        };
                        self.finished.insert(trial.clone(), Finished { outcome, kpis: kpis.clone(), fingerprints });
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

    fn finished(&self, trial: &Trial) -> Result<&Finished, StudyError> {
        self.finished
            .get(trial)
            .ok_or_else(|| StudyError::Control(format!("the search lost its run of {:?}", trial.mix)))
    }

    /// The whole runs of a scenario that nothing has perturbed.
    pub fn plain_runs(&self, scenario: usize) -> impl Iterator<Item = (&Mix, &Outcome)> {
        let plain = self.finished.iter().filter(move |(trial, _)| trial.is_plain() && trial.scenario == scenario);
        plain.map(|(trial, it)| (&trial.mix, &it.outcome)).filter(|(_, outcome)| outcome.failure.is_none())
    }

    /// Of each update that has run alone.
    pub fn effects_alone(&self) -> Result<Vec<Effect>, StudyError> {
        self.effects(self.finished.keys())
    }

    fn effects<'t>(&self, trials: impl Iterator<Item = &'t Trial>) -> Result<Vec<Effect>, StudyError> {
        let mut effects = Vec::new();
        for (trial, Finished { outcome, kpis: values, .. }) in
            trials.filter(|trial| trial.is_plain()).filter_map(|trial| self.finished.get_key_value(trial))
        {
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

/// Whether a change is another version of a module that both sides have. Only that can be replayed, take turns, or leave
/// other modules to be played back. Any other change is tried in whole runs.
fn is_updated_module(workflow: &Workflow, name: &str) -> bool {
    workflow.updated_modules().any(|module| module.name == name)
}

/// The steps that `reference` has taken, or was to take if it failed.
fn steps(reference: &Outcome) -> u64 {
    let of_part = |part: &Outcome| if part.ended_by().is_some() { part.rows - 1 } else { part.run.steps };
    reference.parts().iter().map(of_part).sum()
}

/// How many steps of `run` last as long as `reference` has. The two may have different steps.
fn in_steps_of(run: &Run, reference: &Outcome) -> u64 {
    (steps(reference) as f64 / reference.run.steps as f64 * run.steps as f64).round() as u64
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
        let (campaign, is_early) =
            (self.context.campaign, !self.guesses.is_empty() && requests.iter().all(Request::is_short));
        let mut outcomes = if is_early { campaign.run_within_round(&runs) } else { campaign.run(&runs) }?.into_iter();
        let reply = |(request, plan): (&Request, Result<Run, String>)| match plan.map(|_| outcomes.next()) {
            Ok(Some(outcome)) => self.reply(request, outcome),
            unplanned => Ok(Reply::Failed(Breakdown { module: None, cause: unplanned.err().unwrap_or_default() })),
        };
        let replies = requests.iter().zip(plans).map(reply).collect::<Result<_, _>>()?;
        if self.planner.is_none() && self.pairs.iter().all(|pair| pair.result.is_ok()) {
            let trials =
                requests.iter().filter_map(|it| if let Request::Trial { trial, .. } = it { Some(trial) } else { None });
            let effects = &self.effects(trials)?;
            if !effects.is_empty() {
                (self.context.tell)(News::Alone { workflow: self.context.workflow, pairs: self.pairs, effects });
            }
        }
        Ok(replies)
    }

    fn start(&mut self, guesses: &[Request], needed: &[Request]) {
        let planned =
            |requests: &[Request]| requests.iter().filter_map(|it| Some((it.key(), self.plan(it).ok()?))).unzip();
        let [(keys, runs), (_, needed)]: [(Vec<Request>, Vec<Run>); 2] = [guesses, needed].map(planned);
        self.context.campaign.run_ahead(&runs, &needed);
        self.guesses
            .extend(keys.into_iter().zip(runs).filter(|(_, run)| self.context.campaign.stage(run) != Stage::New));
    }

    /// A request that cannot be planned fails at once.
    fn stage(&self, request: &Request) -> Stage {
        self.plan(request).map_or(Stage::Ready, |run| self.context.campaign.stage(&run))
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, StudyError> {
        let ends = [self.finished(from)?, self.finished(to)?];
        let [(first, first_kpis), (second, second_kpis)] = ends.map(|end| (&end.outcome, &end.kpis));
        let (workflow, metric) = (self.context.workflow, self.metric(from.scenario));
        let platform = workflow.updated_platform.filter(|_| to.mix.contains(PLATFORM)).unwrap_or(workflow.platform);
        // Modules that lead to no KPI or tube cannot explain a gap, but the noise control names them too.
        let counts = |module: &str| to.repeat > 0 || self.graph.relevant.contains(module);
        let (swing, mut origins) = metric.swing_and_origins([first, second], platform.coupling, counts)?;
        if origins.is_empty() && !(first.parts().iter().chain(second.parts())).all(|part| part.run.records_all()) {
            let differing = ends[0].fingerprints.differing(&ends[1].fingerprints);
            origins.extend(differing.filter(|module| counts(module)).map(String::from));
        }
        if to.short {
            return Ok(Distance { origins, ..Distance::default() });
        }
        let (tubes, tube_swing) = metric.tubes([first, second])?;
        let kpis = first_kpis.iter().zip(second_kpis).zip(metric.limits);
        let kpis = kpis.map(|((first, second), &limit)| in_tolerances(second - first, limit));
        let distance = Distance { changes: kpis.chain(tubes).collect(), origins, ..Distance::default() };
        Ok(Distance { excess: distance.size(), swing: swing.max(tube_swing).max(distance.size()), ..distance })
    }

    fn repetitions(&mut self, trials: [&Trial; 4]) -> Result<Vec<Repetition>, StudyError> {
        let [first, second, third, fourth] = trials.map(|trial| self.finished(trial));
        let (runs, metric) = ([first?, second?, third?, fourth?], self.metric(trials[0].scenario));
        let kpis = runs[2].kpis.iter().zip(&runs[3].kpis).zip(metric.limits);
        let changes: Vec<f64> = kpis.map(|((low, high), &limit)| in_tolerances(high - low, limit)).collect();
        metric.repetitions(runs.map(|run| &run.outcome), &changes)
    }

    fn is_upset(&mut self, trial: &Trial) -> Result<bool, StudyError> {
        self.worlds[trial.scenario].is_upset(&self.finished(trial)?.outcome, &self.graph.relevant_columns)
    }

    fn reaches(&self, scenario: usize, world: i32, updates: &Mix) -> bool {
        let perturbed = &self.graph.affected(self.worlds[scenario].perturbed(world)) & &self.graph.relevant;
        match !updates.is_empty() && self.are_updated_modules(updates) {
            true => !perturbed.is_disjoint(&self.graph.affected(updates.clone())),
            false => !perturbed.is_empty(),
        }
    }
}
