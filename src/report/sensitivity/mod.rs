//! Lays out a sensitivity study.

mod plots;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::json::{FORMAT, merged};
use super::wording::{capitalised, differ, in_scenario};
use super::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone, sentences};
use crate::sensitivity::{Effects, FailedRun, Sensitivity};
use crate::words::{count, significant, some_of};
use crate::workflow::distribution::Distribution;
use plots::{ranking, three_decimals};

/// The most parameters of one quantity in the summary, and the most failed runs on the page.
const MOST_PARAMETERS: usize = 8;
const MOST_FAILURES: usize = 50;

impl Report {
    /// The report of a sensitivity study.
    pub fn of_sensitivity(study: &Sensitivity) -> Result<Self, ReportError> {
        let several =
            differ(study.kpis.iter().map(|kpi| &kpi.scenario).chain(study.outputs.iter().map(|curve| &curve.scenario)));
        let kpis = study.kpis.iter().map(|kpi| (in_scenario(&kpi.name, &kpi.scenario, several), &kpi.effects));
        let curves =
            study.outputs.iter().map(|curve| (in_scenario(&curve.name, &curve.scenario, several), &curve.effects));
        let quantities: Vec<(String, &Effects)> = kpis.chain(curves).collect();

        let mut sections = vec![failures(&study.failures), plots::kpis(study, several)];
        sections.extend(study.outputs.iter().map(|output| plots::output(output, several)));
        sections.push(parameters(study));
        let all_ran = study.failures.is_empty();
        let page = Page {
            title: "Sensitivity".into(),
            subject: study.workflow.clone(),
            verdict: if all_ran { "Complete" } else { "Runs failed" }.into(),
            tone: if all_ran { Tone::Note } else { Tone::Bad },
            headline: headline(study, &quantities),
            summary: summary(study, &quantities),
            warnings: sentences::warnings(&study.warnings),
            sections,
        };
        let detail =
            [page.headline.clone()].into_iter().chain(study.failures.iter().take(MOST_FAILURES).map(failed_run));
        let check = JunitCase::new("sensitivity", "every sample runs", all_ran, detail.collect::<Vec<_>>().join("\n"));
        let parts = [json!({"format": FORMAT}), json!(study), json!({"warnings": page.warnings})];
        Self::new(&Value::from_iter(merged(parts)), page, vec![check])
    }
}

/// The parameter whose total index is surely the largest.
fn leader(effects: &Effects) -> Option<&str> {
    let order = ranking(effects);
    let (name, [lowest, _]) = effects.total_interval.get_index(*order.first()?)?;
    (*lowest > 0.0 && order[1..].iter().all(|&other| effects.total_interval[other][1] < *lowest)).then_some(name)
}

fn headline(study: &Sensitivity, quantities: &[(String, &Effects)]) -> String {
    if !study.failures.is_empty() {
        let result = if quantities.is_empty() { "there are no indices" } else { "the indices leave their samples out" };
        return format!("{} of {} failed, so {result}.", study.failures.len(), count(study.runs, "run"));
    }
    let mut led: IndexMap<Option<&str>, Vec<&String>> = IndexMap::new();
    for (name, effects) in quantities.iter().filter(|(_, effects)| effects.undefined.is_none()) {
        led.entry(leader(effects)).or_default().push(name);
    }
    let mut clauses = led.iter().take(3).map(|(leader, names)| match leader {
        Some(parameter) => format!("the parameter that matters most to {} is {parameter}", some_of(names, 3)),
        None => format!("no one parameter clearly leads in {}", some_of(names, 3)),
    });
    let first = clauses.next().unwrap_or_else(|| "nothing that was analysed has indices".into());
    clauses.fold(capitalised(&first), |sentence, clause| format!("{sentence}; {clause}")) + "."
}

/// `0.756 ±0.04`.
fn estimate(value: f64, [low, high]: [f64; 2]) -> Cell {
    Cell::number(format!("{} ±{:.3}", three_decimals(value), (high - low) / 2.0))
}

fn summary(study: &Sensitivity, quantities: &[(String, &Effects)]) -> Vec<Block> {
    let mut table = Table::new(["KPI or whole curve", "Parameter", "First order", "Total"]);
    let mut remarks = Vec::new();
    for (name, effects) in quantities {
        if let Some(reason) = &effects.undefined {
            remarks.push(format!("{name} has no indices, because {reason}."));
            continue;
        }
        for (rank, index) in ranking(effects).into_iter().take(MOST_PARAMETERS).enumerate() {
            table.row([
                if rank == 0 { name.as_str() } else { "" }.into(),
                effects.total.keys()[index].as_str().into(),
                estimate(effects.first[index], effects.first_interval[index]),
                estimate(effects.total[index], effects.total_interval[index]),
            ]);
        }
    }
    let mut blocks = Vec::new();
    if !table.rows.is_empty() {
        blocks.push(table.into());
        blocks.push(Block::from(
            "First order is the share of the variance that a parameter causes alone, and total adds its interactions \
             with others. ± is a 95 % confidence interval.",
        ));
        if study.parameters.len() > MOST_PARAMETERS {
            remarks.push(format!("These are the {MOST_PARAMETERS} largest of {} parameters.", study.parameters.len()));
        }
    }
    remarks.extend(study.failures.iter().take(3).map(failed_run));
    blocks.push(Block::List(remarks));
    blocks.push(format!("From {}, in {}.", count(study.samples, "sample"), count(study.runs, "run")).into());
    blocks
}

fn failed_run(run: &FailedRun) -> String {
    let values = run.parameters.iter().map(|(name, value)| format!("{name} = {}", significant(*value, 6)));
    format!("With {}: {:#}.", some_of(values, MOST_PARAMETERS), run.failure)
}

fn failures(runs: &[FailedRun]) -> Section {
    let mut section = Section::new("Failed runs");
    let Some(first) = runs.first() else { return section };
    let mut ranges = Table::new(["Parameter", "Lowest in a failed run", "Highest"]);
    for (index, name) in first.parameters.keys().enumerate() {
        let extreme = |pick: fn(f64, f64) -> f64| runs.iter().map(|run| run.parameters[index]).fold(f64::NAN, pick);
        ranges.row([
            name.as_str().into(),
            Cell::number(significant(extreme(f64::min), 6)),
            Cell::number(significant(extreme(f64::max), 6)),
        ]);
    }
    section.push(ranges);
    if !first.failure.log.is_empty() {
        section.blocks.extend(["The last log lines of the first:".into(), Block::Code(first.failure.log.join("\n"))]);
    }
    let shown: Vec<String> = runs.iter().take(MOST_FAILURES).map(failed_run).collect();
    section.push(Block::Folded(
        format!("{} of {}; report.json has all", shown.len(), count(runs.len(), "failed run")),
        vec![Block::List(shown)],
    ));
    section
}

fn parameters(study: &Sensitivity) -> Section {
    let number = |value: f64| significant(value, 15);
    let law = |distribution: Distribution| match distribution {
        Distribution::Uniform([low, high]) => format!("uniform from {} to {}", number(low), number(high)),
        Distribution::LogUniform([low, high]) => format!("log-uniform from {} to {}", number(low), number(high)),
        Distribution::Normal([mean, deviation]) => {
            format!("normal with mean {} and standard deviation {}", number(mean), number(deviation))
        }
    };
    let mut section = Section::new("Parameters");
    section.push(
        "The indices hold for these distributions, drawn independently. A wider range raises a parameter's share.",
    );
    section.push(Block::Facts(
        study.parameters.iter().map(|(name, &distribution)| (name.clone(), law(distribution))).collect(),
    ));
    section
}
