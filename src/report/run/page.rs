//! The page of `adioss run`: the KPIs against their limits, what led to a failure, the curves and the wiring.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{RunReport, curves};
use crate::campaign::Failure;
use crate::compare::KpiResult;
use crate::compare::scan::{Plot, Runaway};
use crate::engine::Mix;
use crate::report::chart::{Graph, Node, Wire};
use crate::report::wording::{capitalised, differ, in_scenario, signed};
use crate::report::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone};
use crate::table::{Header, owner};
use crate::words::{amount, count, list, significant, some_of, with_unit};
use crate::workflow::{Module, Side, Workflow};

/// How many of the signals that ran away are listed, and how many of those have their charts beside the list.
const LISTED: usize = 20;
const DRAWN: usize = 3;

/// What was run.
pub struct Setup<'a> {
    pub workflow: &'a Workflow,
    pub mix: &'a Mix,
    /// What else differs from the file, in words.
    pub changes: Vec<String>,
}

impl RunReport {
    pub fn with_page(&self, json: &Value, setup: &Setup, mut plot: Plot) -> Result<Report, ReportError> {
        let several = differ(self.kpis.iter().map(|(scenario, ..)| scenario));
        let mut table = Table::new(["KPI", "Result", "Value", "Minimum", "Maximum", "Margin"]);
        let (mut checks, mut broken) = (Vec::new(), Vec::new());
        for (scenario, kpi, value) in &self.kpis {
            let (name, unit) = (in_scenario(&kpi.name, scenario, several), kpi.unit.as_deref());
            let room = |value: f64| kpi.min.map(|min| value - min).into_iter().chain(kpi.max.map(|max| max - value));
            let margin = value.and_then(|value| room(value).reduce(f64::min));
            let is_met = |value| KpiResult::of(kpi, scenario, (value, value)).broken_requirement().is_none();
            let result = match value.map(is_met) {
                None => Cell::badge("no value", Tone::Caution),
                Some(false) => Cell::badge("off limits", Tone::Bad),
                Some(true) if margin.is_some() => Cell::badge("within limits", Tone::Good),
                Some(true) => "".into(),
            };
            let holds = value.is_some_and(is_met);
            checks.push(JunitCase::new(scenario, format!("kpi {}", kpi.name), holds, result.text.clone()));
            broken.extend((!holds).then(|| name.clone()));
            let [value, min, max] = [*value, kpi.min, kpi.max].map(|it| it.map(|it| amount(it, 6, unit)));
            let numbers = [value, min, max, margin.map(|margin| with_unit(signed(margin), unit))];
            let numbers = numbers.map(|number| Cell::number(number.unwrap_or_default()));
            table.row([name.into(), result].into_iter().chain(numbers));
        }
        let (verdict, tone, headline) = match &self.failure {
            Some(failure) => ("Failed", Tone::Bad, capitalised(&format!("{failure:#}."))),
            None if broken.is_empty() => ("Complete", Tone::Good, "The run reached its end.".into()),
            None => {
                let headline = format!("The run reached its end, but not within the limits of {}.", some_of(broken, 5));
                ("Off limits", Tone::Caution, headline)
            }
        };
        checks.insert(0, JunitCase::new("run", "simulation", self.failure.is_none(), headline.clone()));

        let updates = (!setup.mix.is_empty()).then(|| format!("the update of {}", list(setup.mix)));
        let changes = list(updates.into_iter().chain(setup.changes.iter().cloned()));
        let mut summary: Vec<Block> = self.runaway_sentence().map(Block::Lead).into_iter().collect();
        summary.extend((!changes.is_empty()).then(|| format!("It ran with {changes}.").into()));
        summary.push(table.without_empty_columns().into());
        let failure = self.failure.as_ref().map(|failure| self.failure_section(failure, &mut plot));
        let page = Page {
            title: "Run".into(),
            subject: setup.workflow.path.display().to_string(),
            verdict: verdict.into(),
            tone,
            headline,
            summary,
            warnings: self.warnings.clone(),
            sections: failure
                .into_iter()
                .chain([curves::section("Curves", &plot, false), self.wiring(setup)])
                .collect(),
        };
        Report::new(json, page, checks)
    }

    pub(super) fn runaway_sentence(&self) -> Option<String> {
        let runaways = self.runaways.as_ref()?;
        let Some((Header { name, unit, .. }, first)) = runaways.first() else {
            return Some("No signal ran away before the failure.".into());
        };
        let tied = runaways[1..].iter().filter(|(_, other)| other.time == first.time).map(|(header, _)| &header.name);
        let tied = Some(some_of(tied, 3)).filter(|names| !names.is_empty());
        Some(format!(
            "{name} ran away first: from {} s on, its magnitude grew from {} to {}.{}",
            significant(first.time, 10),
            significant(first.from, 3),
            amount(first.to, 3, unit.as_deref()),
            tied.map(|names| format!(" In the same step, {names} began to.")).unwrap_or_default(),
        ))
    }

    /// Takes the charts of the first signals that ran away out of `plot`.
    fn failure_section(&self, failure: &Failure, plot: &mut Plot) -> Section {
        let (mut section, runaways) =
            (Section::new("Before the failure"), self.runaways.as_deref().unwrap_or_default());
        for (header, runaway) in runaways.iter().take(DRAWN) {
            let chart = plot.charts.iter().position(|it| it.scenario == failure.scenario && it.header == *header);
            section.blocks.extend(chart.map(|chart| curves::of_runaway(&plot.charts.remove(chart), runaway)));
        }
        let mut table = Table::new(["Ran away", "Since", "Magnitude before", "In the end"]);
        for (Header { name, unit, .. }, Runaway { time, from, to }) in runaways.iter().take(LISTED) {
            let numbers =
                [amount(*time, 10, Some("s")), amount(*from, 3, unit.as_deref()), amount(*to, 3, unit.as_deref())];
            table.row([name.as_str().into()].into_iter().chain(numbers.map(Cell::number)));
        }
        section.blocks.extend((runaways.len() > 1).then(|| table.into()));
        section
            .blocks
            .extend((runaways.len() > LISTED).then(|| format!("{} more followed.", runaways.len() - LISTED).into()));
        if !failure.log.is_empty() {
            section.push(format!("The last log lines of {}:", failure.module));
            section.push(Block::Code(failure.log.join("\n")));
        }
        section
    }

    fn wiring(&self, Setup { workflow, mix, .. }: &Setup) -> Section {
        let side = |module: &str| if mix.contains(module) { Side::Updated } else { Side::Reference };
        let (mut edges, mut table) = (IndexMap::<_, Vec<&str>>::new(), Table::new(["From", "Unit", "To"]));
        for module @ Module { name, .. } in workflow.modules_in(mix) {
            for input in module.version(module.side_in(mix)).inputs_in(mix) {
                let from = owner(&input.source);
                edges.entry((from, name.as_str())).or_default().push(&input.source);
                let unit = workflow.output(&input.source, side(from)).and_then(|output| output.measure.text.clone());
                table.row(
                    [input.source.clone(), unit.unwrap_or_default(), format!("{name}.{}", input.port.name)]
                        .map(Cell::from),
                );
            }
        }
        let sources = edges.keys().map(|(from, _)| *from).filter(|name| workflow.module(name).is_err());
        let mut names: IndexSet<&str> =
            sources.chain(workflow.modules_in(mix).into_iter().map(|it| it.name.as_str())).collect();
        let wire = |(&(from, to), signals): (&(_, _), &Vec<&str>)| Wire {
            from: names.insert_full(from).0,
            to: names.insert_full(to).0,
            tip: format!("{from} → {to}: {}", some_of(signals, 12)),
            ink: None,
            only_in: None,
        };
        let wires = edges.iter().map(wire).collect();
        let first = self.runaways.iter().flatten().next().map(|(header, _)| owner(&header.name));
        let node = |name: &str| {
            let (status, tone) = match name {
                _ if self.failure.as_ref().is_some_and(|failure| failure.module == name) => ("failed", Tone::Bad),
                _ if first == Some(name) => ("ran away first", Tone::Caution),
                _ if mix.contains(name) => ("updated", Tone::Note),
                _ => ("", Tone::Quiet),
            };
            Node { name: name.into(), status: status.into(), tone, ink: None, only_in: None }
        };
        let mut section = Section::new("Wiring");
        section.push(Graph { nodes: names.into_iter().map(node).collect(), wires }.figure("Which module feeds which"));
        section.push(Block::Folded(count(table.rows.len(), "connection"), vec![table.without_empty_columns().into()]));
        section
    }
}
