//! The runs of a diagnosis as the report lists them: what each shows, and the command that repeats it.

use super::Study;
use crate::engine::Mix;
use crate::escape::shell_word;
use crate::findings::{MixRun, Reading, Role, Verdict};
use crate::search::{Conclusion, Trial};
use crate::words;

/// Describes mixes by their relation to W0, W1 and a set of updates.
pub struct Catalogue<'a> {
    pub study: &'a Study<'a>,
    /// The mix of W1.
    pub all: Mix,
}

impl Catalogue<'_> {
    /// W0, W1 and the proof first. One run can serve in two roles, and is then listed in both.
    pub fn finished(&self, conclusion: &Conclusion) -> Vec<MixRun> {
        let proven = (conclusion.verdict == Verdict::Explained).then_some(&conclusion.set);
        let mut runs = Vec::new();
        for (trial, result) in &conclusion.runs {
            let (name, mix) = (self.name(&trial.mix), &trial.mix);
            let mut roles = Vec::new();
            roles.extend(mix.is_empty().then(|| (Role::Reference, "W0, the reference".to_owned())));
            roles.extend((*mix == self.all).then(|| (Role::Updated, "W1, with every update".to_owned())));
            if let Some(set) = proven {
                let names = words::list(set);
                roles.extend((mix == set).then(|| (Role::Reproduce, format!("W0 with {names} updated reproduces W1"))));
                let reverts = *mix == &self.all - set;
                roles.extend(reverts.then(|| (Role::Revert, format!("W1 with {names} reverted reproduces W0"))));
            }
            if roles.is_empty() {
                let outcome = result.as_ref().err().map(|breakdown| format!(" does not run: {}", breakdown.cause));
                roles.push((self.role(mix), format!("{name}{}", outcome.unwrap_or_default())));
            }
            let readings = self.study.workflow.kpis.iter().zip(result.iter().flatten());
            let kpis: Vec<Reading> = readings.map(|(kpi, &value)| Reading { name: kpi.name.clone(), value }).collect();
            runs.extend(
                roles.into_iter().map(|(role, shows)| MixRun { kpis: kpis.clone(), ..self.run(trial, role, shows) }),
            );
        }
        runs.sort_by_key(|run| run.role);
        runs
    }

    pub fn pending(&self, trials: &[Trial]) -> Vec<MixRun> {
        let describe = |trial: &Trial| {
            let (name, role) = (self.name(&trial.mix), self.role(&trial.mix));
            let shows = match role {
                _ if trial.repeat > 0 => format!("whether {name} repeats itself"),
                Role::Reference | Role::Updated => format!("the results of {name}"),
                Role::Alone => format!("whether {} breaks a tolerance on its own", words::list(&trial.mix)),
                _ => "whether that gives the results of W0, those of W1, or neither".into(),
            };
            self.run(trial, role, shows)
        };
        trials.iter().map(describe).collect()
    }

    fn role(&self, mix: &Mix) -> Role {
        match mix.len() {
            0 => Role::Reference,
            _ if *mix == self.all => Role::Updated,
            1 => Role::Alone,
            _ => Role::Mix,
        }
    }

    fn name(&self, mix: &Mix) -> String {
        let missing = &self.all - mix;
        match self.role(mix) {
            Role::Reference => "W0".into(),
            Role::Updated => "W1".into(),
            _ if missing.len() < mix.len() => format!("W1 with {} reverted", words::list(&missing)),
            _ => format!("W0 with {} updated", words::list(mix)),
        }
    }

    fn run(&self, trial: &Trial, role: Role, shows: String) -> MixRun {
        let scenario = self.study.scenarios[trial.scenario].name.clone();
        let command = self.study.options.commands.then(|| self.command(&scenario, &trial.mix));
        MixRun { role, scenario, updated: trial.mix.clone(), shows, kpis: Vec::new(), command }
    }

    fn command(&self, scenario: &str, mix: &Mix) -> String {
        let workflow = self.study.workflow;
        let mut command = format!("adioss run {}", shell_word(&workflow.path.to_string_lossy()));
        if workflow.scenarios.len() > 1 {
            command += &option("--scenario", scenario);
        }
        if !mix.is_empty() {
            command += &option("--update", &mix.iter().map(String::as_str).collect::<Vec<_>>().join(","));
        }
        command + " -o run.csv"
    }
}

fn option(flag: &str, value: &str) -> String {
    format!(" {flag}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_word(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_one_word_in_a_command() {
        assert_eq!(option("--update", "battery,motor"), " --update battery,motor");
        assert_eq!(option("--scenario", "it's $(cold)"), r" --scenario 'it'\''s $(cold)'");
        assert_eq!(option("--scenario", "-7C"), " --scenario=-7C");
    }
}
