//! The runs of a diagnosis as the report lists them: what each shows, and the command that repeats it.

use serde::Serialize;

use crate::engine::Mix;
use crate::escape::shell_word;
use crate::findings::{Answer, Findings, MixRun, NextRun};
use crate::words;

#[derive(Clone, Debug, Serialize)]
pub struct ListedRun {
    pub role: Role,
    pub scenario: String,
    pub updated: Mix,
    /// What it shows, or would show, as a sentence without a full stop.
    pub shows: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kpis: Vec<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Reference,
    Updated,
    /// W0 with the culprits, which reproduces W1.
    Reproduce,
    /// W1 without them, which reproduces W0.
    Revert,
    /// W0 with one update.
    Alone,
    Mix,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub name: String,
    pub value: f64,
}

/// Describes mixes by their relation to W0, W1 and the culprits.
pub struct RunList<'a> {
    pub findings: &'a Findings,
    /// Whether `adioss run` on the workflow's file repeats the runs.
    pub has_commands: bool,
}

impl RunList<'_> {
    /// W0, W1 and the proof first. One run can serve in two roles, and is then listed in both.
    pub fn finished(&self) -> Vec<ListedRun> {
        let Findings { answer, updates, comparisons, .. } = self.findings;
        let culprits: Mix = answer.culprits().keys().cloned().collect();
        let (names, is_proven, mut runs) = (words::list(&culprits), !culprits.is_empty(), Vec::new());
        let has_failed = matches!(answer, Answer::Failed(..));
        for MixRun { scenario, mix, kpis } in &self.findings.runs {
            let roles = [
                (mix.is_empty(), Role::Reference, "W0, the reference".to_owned()),
                (mix == updates, Role::Updated, "W1, with every update".to_owned()),
                (
                    is_proven && *mix == culprits && kpis.is_err() == has_failed,
                    Role::Reproduce,
                    format!("W0 with {names} updated {}", if has_failed { "fails" } else { "reproduces W1" }),
                ),
                (
                    is_proven && *mix == updates - &culprits,
                    Role::Revert,
                    format!(
                        "W1 with {names} reverted {}",
                        if has_failed { "runs to its end" } else { "reproduces W0" }
                    ),
                ),
            ];
            let mut roles: Vec<_> =
                roles.into_iter().filter(|role| role.0).map(|(_, role, shows)| (role, shows)).collect();
            if roles.is_empty() {
                let outcome = kpis.as_ref().err().map(|breakdown| format!(" does not run: {}", breakdown.cause));
                roles.push((self.role(mix), self.name(mix) + &outcome.unwrap_or_default()));
            }
            let own = comparisons.iter().filter(|comparison| comparison.scenario == *scenario);
            let readings = own.flat_map(|comparison| &comparison.kpis).zip(kpis.iter().flatten());
            let kpis: Vec<Reading> = readings.map(|(kpi, &value)| Reading { name: kpi.name.clone(), value }).collect();
            let listed = |(role, shows)| ListedRun { kpis: kpis.clone(), ..self.run(scenario, mix, role, shows) };
            runs.extend(roles.into_iter().map(listed));
        }
        runs.sort_by_key(|run| run.role);
        runs
    }

    pub fn next(&self) -> Vec<ListedRun> {
        let Answer::Inconclusive { next, .. } = &self.findings.answer else { return Vec::new() };
        let describe = |NextRun { scenario, mix, is_repeat }: &NextRun| {
            let (name, role) = (self.name(mix), self.role(mix));
            let shows = match role {
                _ if *is_repeat => format!("whether {name} repeats itself, also under small changes"),
                Role::Reference | Role::Updated => format!("the results of {name}"),
                Role::Alone => format!("whether {} breaks a tolerance on its own", words::list(mix)),
                _ => "whether that gives the results of W0, those of W1, or neither".into(),
            };
            self.run(scenario, mix, role, shows)
        };
        next.iter().map(describe).collect()
    }

    fn role(&self, mix: &Mix) -> Role {
        match mix.len() {
            0 => Role::Reference,
            _ if *mix == self.findings.updates => Role::Updated,
            1 => Role::Alone,
            _ => Role::Mix,
        }
    }

    fn name(&self, mix: &Mix) -> String {
        let missing = &self.findings.updates - mix;
        match self.role(mix) {
            Role::Reference => "W0".into(),
            Role::Updated => "W1".into(),
            _ if missing.len() < mix.len() => format!("W1 with {} reverted", words::list(&missing)),
            _ => format!("W0 with {} updated", words::list(mix)),
        }
    }

    fn run(&self, scenario: &str, mix: &Mix, role: Role, shows: String) -> ListedRun {
        let command = self.has_commands.then(|| self.command(scenario, mix) + " -o run.csv");
        ListedRun { role, scenario: scenario.to_owned(), updated: mix.clone(), shows, kpis: Vec::new(), command }
    }

    pub fn perturbed_command(&self, scenario: &str, mix: &Mix, world: i32) -> Option<String> {
        self.has_commands.then(|| format!("{} --world {world}", self.command(scenario, mix)))
    }

    fn command(&self, scenario: &str, mix: &Mix) -> String {
        let Findings { sides, workflow, .. } = self.findings;
        let sides = if sides.is_empty() { workflow.as_slice() } else { sides };
        let mut command =
            sides.iter().fold("adioss run".to_owned(), |line, word| format!("{line} {}", shell_word(word)));
        if self.findings.has_scenarios {
            command += &option("--scenario", scenario);
        }
        if !mix.is_empty() {
            command += &option("--update", &mix.iter().map(String::as_str).collect::<Vec<_>>().join(","));
        }
        command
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
