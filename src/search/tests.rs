//! The search on KPIs that are polynomials in the updates, where every right answer can be worked out directly.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::prelude::*;
use proptest::strategy::Strategy as _;
use proptest::test_runner::{Config, RngSeed};

use super::state::union;
use super::{Strategy, *};
use crate::compare::Repetition;
use crate::compare::distance::{Distance, Mismatch};
use crate::findings::{Breakdown, Shares, Status, Warning};
use crate::workflow::Side;

/// Updates are letters. The tolerance is 1, and each term adds its amount once all of its letters are updated.
#[derive(Clone, Debug, Default)]
struct Polynomial {
    updates: &'static str,
    terms: Vec<(Mix, f64)>,
    /// Letters that run only all together or not at all.
    inseparable: Mix,
    /// What each run adds to the one before, and the letter to blame. It sets in late.
    noise: Option<(&'static str, f64)>,
    budget: Option<usize>,
    /// Letters that are only rebuilt. Every mix with another choice of them, and every world, draws the value anew
    /// within this range.
    rebuilt: (Mix, f64),
    hints: Mix,
    width: usize,
    trials: Vec<Trial>,
    guesses: Vec<Request>,
}

fn mix(letters: &str) -> Mix {
    letters.chars().map(String::from).collect()
}

fn polynomial(updates: &'static str, terms: &[(&str, f64)]) -> Polynomial {
    let terms = terms.iter().map(|&(letters, amount)| (mix(letters), amount)).collect();
    Polynomial { updates, terms, ..Polynomial::default() }
}

impl Polynomial {
    fn value(&self, mix: &Mix) -> f64 {
        self.terms.iter().filter(|(letters, _)| letters.is_subset(mix)).map(|(_, amount)| amount).sum()
    }

    fn noisy_value(&self, trial: &Trial) -> f64 {
        let earlier = self.trials.iter().position(|other| other == trial).map_or(0, |position| position + 1);
        let (choice, mut hasher) = (&trial.mix & &self.rebuilt.0, DefaultHasher::new());
        format!("{choice:?}{:?}", trial.control).hash(&mut hasher);
        let draw = (hasher.finish() % 2001) as f64 / 1000.0 - 1.0;
        let scatter = if choice.is_empty() && trial.control.is_none() { 0.0 } else { draw * self.rebuilt.1 };
        self.value(&trial.mix) + scatter + self.noise.map_or(0.0, |(_, step)| step * earlier as f64)
    }

    fn explains(&self, set: &Mix) -> bool {
        let all = mix(self.updates);
        (self.value(set) - self.value(&all)).abs() <= 1.0 && self.value(&(&all - set)).abs() <= 1.0
    }

    /// Each term is shared evenly by its letters, which is what Shapley's axioms come to for a polynomial.
    fn shapley(&self, name: &str, among: &Mix) -> f64 {
        let terms = self.terms.iter().filter(|(letters, _)| letters.contains(name) && letters.is_subset(among));
        terms.map(|(letters, amount)| amount / letters.len() as f64).sum()
    }

    fn search(&mut self, strategy: Strategy) -> Conclusion {
        let all = mix(self.updates);
        let problem = Problem {
            groups: all.iter().map(|name| mix(name)).collect(),
            scenarios: vec![ScenarioKpis {
                name: String::new(),
                steps: 1,
                reference: vec![0.0],
                updated: vec![self.noisy_value(&Trial::new(0, all.clone()))],
                limits: vec![1.0],
                ..ScenarioKpis::default()
            }],
            hints: self.hints.clone(),
            width: self.width,
            ..Problem::default()
        };
        let Ok(conclusion) = search(self, &problem, &[strategy], true);
        conclusion
    }
}

impl Simulator for Polynomial {
    type Error = Infallible;

    fn affordable(&mut self, requests: &[Request]) -> Result<usize, Infallible> {
        Ok(self.budget.map_or(requests.len(), |left| left.min(requests.len())))
    }

    fn run(&mut self, requests: &[Request]) -> Result<Vec<Reply>, Infallible> {
        self.budget = self.budget.map(|left| left.checked_sub(requests.len()).expect("within the budget"));
        let answer = |request: &Request| match request {
            Request::Replay(Replay { group, version, on, .. }) => {
                let acts = version != on && self.terms.iter().any(|(letters, _)| !letters.is_disjoint(group));
                Reply::Replayed(if acts {
                    Mismatch { score: 0.1, ..Mismatch::STOPPED }
                } else if version != on && group.is_subset(&self.rebuilt.0) {
                    Mismatch { score: 1e-7, ..Mismatch::STOPPED }
                } else {
                    Mismatch::default()
                })
            }
            Request::Trial { trial, .. } => {
                assert!(!self.trials.contains(trial), "{trial:?} was run twice");
                self.trials.push(trial.clone());
                if self.inseparable.is_subset(&trial.mix) || self.inseparable.is_disjoint(&trial.mix) {
                    Reply::Kpis(vec![self.noisy_value(trial)])
                } else {
                    Reply::Failed(Breakdown { module: None, cause: "crashed".into() })
                }
            }
        };
        Ok(requests.iter().map(answer).collect())
    }

    fn start(&mut self, guesses: &[Request], _: &[Request]) {
        self.guesses.extend(guesses.iter().map(Request::key).filter(|_| self.budget.is_none()));
    }

    fn stage(&self, request: &Request) -> Stage {
        if self.guesses.contains(&request.key()) { Stage::Ready } else { Stage::New }
    }

    fn repetitions(&mut self, trials: [&Trial; 4]) -> Result<Vec<Repetition>, Infallible> {
        let [low, high, other_low, other_high] = trials.map(|trial| self.noisy_value(trial));
        let change = other_high - other_low;
        Ok(vec![Repetition { change, curves: (change / (high - low) - 1.0).abs() }])
    }

    fn is_upset(&mut self, _: &Trial) -> Result<bool, Infallible> {
        Ok(false)
    }

    fn reaches(&self, _: usize, _: i32, _: &Mix) -> bool {
        true
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, Infallible> {
        if to.short {
            return Ok(Distance::default());
        }
        let excess = (self.noisy_value(to) - self.noisy_value(from)).abs();
        let toggled =
            self.terms.iter().filter(|(letters, _)| letters.is_subset(&from.mix) != letters.is_subset(&to.mix));
        let mut origins = union(toggled.clone().map(|(letters, _)| letters));
        origins.extend(self.noise.map(|(name, _)| name.to_owned()));
        let (changes, swing) =
            (vec![self.noisy_value(to) - self.noisy_value(from)], toggled.map(|(_, amount)| amount.abs()));
        Ok(Distance { excess, changes, crosses: false, swing: swing.sum::<f64>().max(excess), origins })
    }
}

fn statuses(conclusion: &Conclusion) -> Vec<Status> {
    let status = |name| if conclusion.answer.culprits().contains_key(name) { Some(Status::Culprit) } else { None };
    let groups = conclusion.groups.iter().flat_map(|(group, evidence)| group.iter().map(move |name| (name, evidence)));
    let by_name: std::collections::BTreeMap<_, _> = groups.collect();
    by_name.into_iter().map(|(name, evidence)| status(name).unwrap_or(evidence.status())).collect()
}

fn culprits(conclusion: &Conclusion) -> Mix {
    conclusion.answer.culprits().keys().cloned().collect()
}

fn shares(conclusion: &Conclusion) -> Option<&Shares> {
    if let Answer::Explained { shares, .. } = &conclusion.answer { shares[""].first() } else { None }
}

fn is_inconclusive(conclusion: &Conclusion) -> bool {
    matches!(conclusion.answer, Answer::Inconclusive { .. })
}

#[test]
fn tells_culprits_from_harmless_and_unchanged_updates() {
    let conclusion = polynomial("abcd", &[("a", -18.0), ("b", 8.0), ("ab", 1.0), ("c", 0.3)]).search(Strategy::Auto);
    assert_eq!(statuses(&conclusion), [Status::Culprit, Status::Culprit, Status::Harmless, Status::Same]);
    let shares = shares(&conclusion).unwrap();
    assert_eq!((shares.of["a"], shares.of["b"], shares.are_exact, shares.total), (-17.5, 8.5, true, -9.0));
}

#[test]
fn interactions_that_cancel_in_the_sum_still_move_the_shares() {
    let alone = ["a", "b", "c", "d", "e", "f"].map(|letter| (letter, 5.0));
    for (updates, interactions) in [("abc", [("ac", -1.5), ("bc", 1.5)]), ("abcdef", [("abc", 12.0), ("ef", -12.0)])] {
        let mut case = polynomial(updates, &[&alone[..updates.len()], &interactions].concat());
        let conclusion = case.search(Strategy::Auto);
        let shares = shares(&conclusion).unwrap();
        assert_eq!(shares.are_exact, updates.len() == 3);
        for name in mix(updates) {
            let exact = case.shapley(&name, &mix(updates));
            assert!((shares.of[&name] - exact).abs() < 1e-9, "{shares:?}");
            assert!(shares.are_exact || (shares.bounds[&name][0]..=shares.bounds[&name][1]).contains(&exact));
        }
    }
}

#[test]
fn finds_what_no_single_run_shows() {
    let together = polynomial("abcdef", &[("bde", 9.0), ("a", 0.1)]);
    let redundant = polynomial("abcdef", &[("b", 9.0), ("e", 9.0), ("be", -9.0)]);
    let cancelling = polynomial("abcdef", &[("a", 20.0), ("c", 5.0), ("f", -5.0)]);
    for (mut case, expected) in [(together, "bde"), (redundant, "be"), (cancelling, "acf")] {
        assert_eq!(culprits(&case.search(Strategy::Auto)), mix(expected));
    }
}

#[test]
fn finds_an_update_that_several_small_ones_cancel() {
    for hidden in ["b", "e", "h"] {
        let others = ["b", "c", "d", "e", "f", "g", "h"].map(|name| (name, if name == hidden { -2.4 } else { 0.4 }));
        let mut case = polynomial("abcdefgh", &[&others[..], &[("a", 20.0)]].concat());
        assert!(culprits(&case.search(Strategy::Auto)).contains(hidden));
    }
}

#[test]
fn one_at_a_time_misses_an_interaction_that_a_design_finds() {
    let case = polynomial("abcdefg", &[("a", 6.0), ("cf", 9.0)]);
    assert!(is_inconclusive(&case.clone().search(Strategy::OneAtATime)));
    for sides in [Sides::Reference, Sides::Updated, Sides::Both] {
        let designed = case.clone().search(Strategy::Factorial(sides));
        assert_eq!(culprits(&designed), mix("acf"), "{sides:?}");
    }
}

#[test]
fn detectors_suspects_are_proven_or_the_verdict_is_inconclusive() {
    let case = |hints| Polynomial { hints: mix(hints), ..polynomial("abc", &[("a", 5.0), ("b", 3.0), ("c", 0.1)]) };
    let too_many = case("abc").search(Strategy::Detected);
    assert_eq!(culprits(&too_many), mix("ab"));
    assert!(is_inconclusive(&case("ac").search(Strategy::Detected)));
    assert!(is_inconclusive(&case("").search(Strategy::Detected)));
}

#[test]
fn updates_that_do_not_run_apart_are_coupled() {
    let mut case = Polynomial { inseparable: mix("bd"), ..polynomial("abcd", &[("a", 5.0), ("b", 0.1)]) };
    let conclusion = case.search(Strategy::OneAtATime);
    assert_eq!(statuses(&conclusion), [Status::Culprit, Status::Coupled, Status::Same, Status::Coupled]);
}

#[test]
fn late_noise_is_named_and_nobody_is_accused() {
    for updates in ["a", "ab", "abcdef"] {
        let mut case = Polynomial { noise: Some(("z", 3.0)), ..polynomial(updates, &[("a", 50.0)]) };
        let conclusion = case.search(Strategy::Auto);
        assert!(matches!(conclusion.answer, Answer::Inconclusive { suspects, .. } if suspects.is_empty()));
        assert_eq!(conclusion.unrepeatable, mix("z"));
    }
}

#[test]
fn noise_far_below_the_tolerance_is_only_a_warning() {
    let conclusion = Polynomial { noise: Some(("z", 1e-9)), ..polynomial("a", &[("a", 50.0)]) }.search(Strategy::Auto);
    assert_eq!(culprits(&conclusion), mix("a"));
    assert!(matches!(&conclusion.warnings[0], Warning::SmallNoise { modules, .. } if *modules == mix("z")));
}

#[test]
fn a_mix_plays_back_the_run_that_leaves_the_fewest_steps() {
    for (slow, expected) in [("a", "ac"), ("b", "bc")] {
        let mut case = polynomial("abcde", &[]);
        let problem = Problem {
            groups: mix("abcde").iter().map(|name| mix(name)).collect(),
            scenarios: vec![ScenarioKpis::default()],
            paces: [(slow.to_owned(), 10.0)].into(),
            ..Problem::default()
        };
        let mut cache = cache::RunCache::new(&mut case, &problem);
        cache.run(&[0], &[mix("ac"), mix("bc")]).unwrap();
        let request = cache.with_nearest(&Request::near(Side::Reference, 0, &mix("abc")));
        assert!(matches!(request, Request::Trial { nearer, .. } if nearer == Some(mix(expected))));
    }
}

fn terms() -> impl proptest::strategy::Strategy<Value = Vec<(Mix, f64)>> {
    let amount = prop_oneof![-0.9..0.9, -20.0..20.0];
    prop::collection::vec(("[a-g]{1,3}".prop_map(|letters| mix(&letters)), amount), 1..8)
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_rebuild_is_accused_and_no_clear_effect_is_missed(
        amounts in [-40.0..40.0_f64, -3.0..3.0], rebuilt in "[c-g]{1,5}", scatter in 0.0..4.0, width in 1..12_usize
    ) {
        let terms = [("a", amounts[0]), ("b", amounts[1])];
        let mut case = Polynomial { rebuilt: (mix(&rebuilt), scatter), width, ..polynomial("abcdefg", &terms) };
        let named = culprits(&case.search(Strategy::Auto));
        prop_assert!(named.is_subset(&mix("ab")), "{named:?}");
        prop_assert!(named.contains("a") || amounts[0].abs() < 5.0 + 2.0 * scatter);
    }

    #[test]
    fn every_verdict_meets_its_definition(terms in terms(), budget in prop::option::weighted(0.3, 0..40_usize), way in 0..4, width in 1..12_usize) {
        let mut case = Polynomial { updates: "abcdefg", terms, budget, width, ..Polynomial::default() };
        let strategy = match way {
            0 => Strategy::OneAtATime,
            1 => Strategy::Factorial(Sides::Both),
            _ => Strategy::Auto,
        };
        let (conclusion, gap) = (case.search(strategy), case.value(&mix("abcdefg")));
        prop_assert_eq!(matches!(conclusion.answer, Answer::NoDiscrepancy), gap.abs() <= 1.0);
        if is_inconclusive(&conclusion) {
            prop_assert!(budget.is_some() || strategy != Strategy::Auto);
        }
        if let Some(shares) = shares(&conclusion) {
            let set = &culprits(&conclusion);
            prop_assert!(case.explains(set));
            prop_assert!((shares.of.values().sum::<f64>() - case.value(set)).abs() < 1e-9 && shares.total == case.value(set));
            for name in set {
                prop_assert!(case.value(&mix(name)).abs() > 1.0 || !case.explains(&(set - &mix(name))));
                prop_assert!(!shares.are_exact || (shares.of[name] - case.shapley(name, set)).abs() < 1e-9);
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_answer_is_the_same_on_any_number_of_cores(
        terms in terms(), rebuilt in "[a-g]{0,3}", scatter in 0.0..3.0, width in 4..30_usize
    ) {
        let case = Polynomial { updates: "abcdefg", terms, rebuilt: (mix(&rebuilt), scatter), ..Polynomial::default() };
        let [one, many] = [1, width].map(|width| Polynomial { width, ..case.clone() }.search(Strategy::Auto));
        prop_assert_eq!(std::mem::discriminant(&one.answer), std::mem::discriminant(&many.answer));
        prop_assert_eq!(culprits(&one), culprits(&many));
        prop_assert_eq!(shares(&one).map(|shares| &shares.of), shares(&many).map(|shares| &shares.of));
    }
}
