//! The report of `adioss converge`.

use serde_json::json;

use super::chart::{Figure, Ink, Lines, Series};
use super::json::FORMAT;
use super::wording::{capitalised, cost, differ, in_scenario, labelled, resolving, signed};
use super::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone, sentences};
use crate::campaign::Instability;
use crate::converge::{BondEnergy, Convergence, Gap, KpiError, Standing};
use crate::words::{amount, list, some_of, with_unit};
use crate::workflow::time::Seconds;

impl Report {
    pub fn of_convergence(found: &Convergence) -> Result<Self, ReportError> {
        let (standing, several) = (found.standing(), differ(found.kpis.iter().map(|kpi| &kpi.scenario)));
        let mut notes = advice(found);
        notes.extend(found.kpis.iter().filter_map(|kpi| scatter(kpi, several)));
        notes.extend(found.kpis.iter().filter_map(|kpi| gap(kpi, several)));
        notes.extend(found.bonds.iter().map(|energy| bond(energy, several)));
        let summary = vec![table(&found.kpis, several).into(), Block::List(notes), cost(found.cost).into()];
        let mut section = Section::new("Each KPI over the step");
        section.blocks.extend(found.kpis.iter().map(|kpi| figure(kpi, found.step.value(), several).into()));
        let warnings = sentences::warnings(&found.warnings);
        let kept: serde_json::Map<_, _> = found.kept_steps.iter().map(|(it, step)| (it.clone(), json!(step))).collect();
        let report = json!({
            "format": FORMAT,
            "workflow": found.workflow,
            "passed": standing == Standing::WithinTolerance,
            "step": found.step.value(),
            "proposed_step": found.proposed_step.map(Seconds::value),
            "extrapolated_step": found.extrapolated_step.map(Seconds::value),
            "kpis": found.kpis,
            "bonds": found.bonds,
            "kept_steps": kept,
            "failure": found.failure,
            "cost": found.cost,
            "warnings": warnings,
        });
        let (verdict, tone) = badge(standing);
        let page = Page {
            title: "Coupling error".into(),
            subject: found.workflow.clone(),
            verdict: capitalised(verdict),
            tone,
            headline: headline(found, several),
            summary,
            warnings,
            sections: vec![section],
        };
        Self::new(&report, page, found.kpis.iter().map(test_case).collect())
    }
}

/// What comes before another command's answer if W0 looks unstable.
pub(super) fn instability(found: &[Instability]) -> Option<String> {
    Some(format!("{}.", capitalised(&found.first()?.to_string())))
}

fn badge(standing: Standing) -> (&'static str, Tone) {
    match standing {
        Standing::WithinTolerance => ("within tolerance", Tone::Good),
        Standing::HiddenByScatter => ("hidden by scatter", Tone::Caution),
        Standing::NotConverging => ("does not converge", Tone::Bad),
        Standing::TooLarge => ("error too large", Tone::Bad),
        Standing::Fails => ("no value", Tone::Bad),
    }
}

fn headline(found: &Convergence, several: bool) -> String {
    let worst = found.kpis.iter().filter(|kpi| kpi.standing == found.standing());
    let (names, step) = (some_of(worst.map(|kpi| in_scenario(&kpi.name, &kpi.scenario, several)), 3), found.step);
    match (found.standing(), &found.failure) {
        (Standing::WithinTolerance, _) => {
            format!("The step of {step} s will do: every KPI's coupling error is within its tolerance.")
        }
        (Standing::HiddenByScatter, _) => {
            format!("Cannot tell the coupling error of {names}, because the system's scatter hides it.")
        }
        (Standing::NotConverging, _) => {
            format!("The runs do not converge: finer steps than {step} s bring {names} no nearer to one value.")
        }
        (Standing::TooLarge, _) => {
            format!("The step of {step} s is too long: the coupling error of {names} exceeds its tolerance.")
        }
        (Standing::Fails, Some(failure)) => format!("The step of {step} s is too long: only there, {failure:#}."),
        (Standing::Fails, None) => format!("The step of {step} s is too long: only finer ones give {names} a value."),
    }
}

fn advice(found: &Convergence) -> Vec<String> {
    let has = |standing| found.kpis.iter().any(|kpi| kpi.standing == standing);
    let held = match found.proposed_step {
        Some(step) if step == found.step => "No longer step that was tried would do.".into(),
        Some(step) if found.kpis.iter().flat_map(|kpi| &kpi.values).all(|(run, _)| *run > step.value()) => {
            format!("A step of {step} s should do. That is shorter than any that was run, so check it in turn.")
        }
        Some(step) => format!("A step of {step} s would do."),
        None if has(Standing::HiddenByScatter) => "Widen the tolerances, as `adioss scatter` proposes.".into(),
        None if has(Standing::NotConverging) => {
            "Try again from a much shorter step, and look for a module that counts its steps.".into()
        }
        None => "No step can be proposed. Give each KPI a `tolerance`, or try again from a much shorter step.".into(),
    };
    let linear =
        found.extrapolated_step.map(|step| format!("With `extrapolate: linear`, a step of {step} s would do."));
    let kept = list(found.kept_steps.iter().map(|(module, step)| format!("{module} ({step} s)")));
    let kept = (!kept.is_empty()).then(|| format!("The error leaves out that of the modules' own steps: {kept}."));
    [Some(held), linear, kept].into_iter().flatten().collect()
}

fn scatter(kpi: &KpiError, several: bool) -> Option<String> {
    let scatter = amount(kpi.scatter.filter(|_| kpi.standing == Standing::HiddenByScatter)?, 2, kpi.unit.as_deref());
    let name = in_scenario(&kpi.name, &kpi.scenario, several);
    Some(format!("Meaningless changes move {name} by {scatter}, about as much as another step does."))
}

fn gap(kpi: &KpiError, several: bool) -> Option<String> {
    let Gap { at_step, converged, survives, appears } = kpi.gap?;
    let what = match survives {
        Some(true) => "survives a finer step",
        Some(false) => "does not survive a finer step",
        None if appears => "exceeds the tolerance only at a finer step",
        None if at_step.abs() > kpi.limit => "may not survive a finer step",
        None => return None,
    };
    let [at_step, converged] = [at_step, converged].map(|gap| with_unit(signed(gap), kpi.unit.as_deref()));
    let name = in_scenario(&kpi.name, &kpi.scenario, several);
    Some(format!("The updates' gap in {name} {what}: it goes from {at_step} to {converged}."))
}

fn bond(BondEnergy { scenario, name, created, exchanged, unit }: &BondEnergy, several: bool) -> String {
    let [size, exchanged] = [created.abs(), *exchanged].map(|energy| amount(energy, 3, unit.as_deref()));
    let (name, does) = (in_scenario(name, scenario, several), if *created < 0.0 { "destroys" } else { "creates" });
    format!("At the bond {name}, the coupling {does} an energy of {size}, where {exchanged} passes through.")
}

fn table(kpis: &[KpiError], several: bool) -> Table {
    let mut table = Table::new(["KPI", "Scenario", "Value", "Converges to", "Error", "Allowed", "Order", "Result"]);
    for kpi in kpis {
        let step = kpi.error.unwrap_or_default().max(kpi.limit);
        let value = |value: Option<f64>| Cell::number(value.map(|it| resolving(it, step)).unwrap_or_default());
        let (result, tone) = badge(kpi.standing);
        table.row([
            labelled(&kpi.name, kpi.unit.as_deref()).into(),
            if several { &kpi.scenario } else { "" }.into(),
            value(kpi.value),
            value(kpi.converged),
            Cell::rounded(kpi.error, 2),
            Cell::rounded(Some(kpi.limit), 2),
            Cell::rounded(kpi.order, 2),
            Cell::badge(result, tone),
        ]);
    }
    table.without_empty_columns()
}

/// Up to the workflow's `step`, since a longer one may have diverged.
fn figure(kpi: &KpiError, step: f64, several: bool) -> Figure {
    let run = kpi.values.iter().rev().filter(|(own, _)| *own <= step).filter_map(|&(own, value)| Some((own, value?)));
    let (steps, values): (Vec<f64>, Vec<f64>) = run.unzip();
    let mut series =
        vec![Series::line("Runs", Ink::Dark, &steps, &values), Series::dots("", Ink::Dark, &steps, &values)];
    for (name, side) in [("Tolerance", 1.0), ("", -1.0)] {
        let edge = kpi.converged.map(|converged| [converged + side * kpi.limit; 2]);
        series.extend(edge.map(|edge| Series::dashed(name, Ink::Green, &[0.0, step], &edge)));
    }
    let lines = Lines::new("step [s]", labelled(&kpi.name, kpi.unit.as_deref()), series).narrow();
    lines.figure(in_scenario(&kpi.name, &kpi.scenario, several))
}

fn test_case(kpi: &KpiError) -> JunitCase {
    let name = format!("coupling error of {}", kpi.name);
    let Some(error) = kpi.error else { return JunitCase::new(&kpi.scenario, name, false, badge(kpi.standing).0) };
    let [error, limit] = [error, kpi.limit].map(|value| amount(value, 3, kpi.unit.as_deref()));
    let passed = kpi.standing == Standing::WithinTolerance;
    JunitCase::new(&kpi.scenario, name, passed, format!("{error}, where {limit} is allowed"))
}
