//! What `adioss inspect` says of one FMU or of two, as JSON and as text.

use std::fmt::Write;

use serde::Serialize;
use serde_json::json;

use crate::digest::Digest;
use crate::fmu::{self, Causality, Difference, Fmu, Interface, Value, Variable, Violation};
use crate::words;

#[derive(Serialize)]
struct Identity<'a> {
    path: String,
    hash: Digest,
    model: &'a str,
    version: Option<&'a str>,
    fmi: &'a str,
    exporter: Option<&'a str>,
}

#[derive(Serialize)]
pub struct FmuSummary<'a> {
    format: u32,
    #[serde(flatten)]
    identity: Identity<'a>,
    description: Option<&'a str>,
    interfaces: Vec<Offer>,
    platforms: Vec<&'a str>,
    /// Why it cannot run on this machine.
    refusal: Option<String>,
    experiment: serde_json::Value,
    states: usize,
    variables: Vec<Row<'a>>,
    violations: Vec<Violation>,
}

#[derive(Serialize)]
struct Offer {
    interface: Interface,
    capabilities: Vec<&'static str>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    causality: String,
    variability: String,
    r#type: String,
    unit: Option<&'a str>,
    start: Option<serde_json::Value>,
    description: Option<&'a str>,
}

#[derive(Serialize)]
pub struct FmuComparison<'a> {
    format: u32,
    reference: Identity<'a>,
    updated: Identity<'a>,
    identical: bool,
    breaks_interface: bool,
    differences: Vec<Difference>,
}

impl<'a> Identity<'a> {
    fn of(fmu: &'a Fmu) -> Self {
        let description = &fmu.description;
        Self {
            path: fmu.path.display().to_string(),
            hash: fmu.digest,
            model: &description.model_name,
            version: description.model_version.as_deref(),
            fmi: &description.version,
            exporter: description.exporter.as_deref(),
        }
    }

    fn text(&self) -> String {
        let Self { path, hash, model, fmi, .. } = self;
        let version = self.version.map(|version| format!(" {version}")).unwrap_or_default();
        let exporter = self.exporter.map(|exporter| format!(" from {exporter}")).unwrap_or_default();
        format!("{path}: {model}{version}, FMI {fmi}{exporter}, hash {}\n", hash.short())
    }
}

impl<'a> FmuSummary<'a> {
    pub fn of(fmu: &'a Fmu, with_locals: bool) -> Self {
        let description = &fmu.description;
        let offer = |interface| {
            let claims = description.capabilities(interface)?.claims().into_iter();
            Some(Offer {
                interface,
                capabilities: claims.filter(|claim| claim.holds).map(|claim| claim.text).collect(),
            })
        };
        let row = |variable: &'a Variable| Row {
            name: &variable.name,
            causality: variable.causality.to_string(),
            variability: variable.variability.to_string(),
            r#type: description.type_text(variable),
            unit: variable.unit.as_deref(),
            start: variable.start.as_ref().map(Value::to_json),
            description: variable.description.as_deref(),
        };
        let is_shown = |variable: &&Variable| with_locals || variable.causality <= Causality::StructuralParameter;
        let mut variables: Vec<&Variable> = description.variables.iter().filter(is_shown).collect();
        variables.sort_by_key(|variable| variable.causality);
        let experiment = description.experiment;
        Self {
            format: 1,
            identity: Identity::of(fmu),
            description: description.summary.as_deref(),
            interfaces: Interface::ALL.into_iter().filter_map(offer).collect(),
            platforms: fmu.platforms(),
            refusal: fmu.choose(None).err().map(|error| error.problem.to_string()),
            experiment: json!({"start": experiment.start, "stop": experiment.stop, "step": experiment.step}),
            states: description.state_names(&[]).len(),
            variables: variables.into_iter().map(row).collect(),
            violations: fmu::lint(fmu),
        }
    }

    /// With at most `limit` rows of each list.
    pub fn text(&self, limit: usize) -> String {
        let mut text = self.identity.text();
        self.description.inspect(|description| _ = writeln!(text, "{description}"));
        for Offer { interface, capabilities } in &self.interfaces {
            let states = format!("has {}", words::count(self.states, "state"));
            let states = (*interface == Interface::ModelExchange).then_some(states.as_str());
            let facts = words::list(states.into_iter().chain(capabilities.iter().copied()));
            _ = writeln!(text, "{interface}{}{facts}", if facts.is_empty() { "" } else { ": " });
        }
        if !self.platforms.is_empty() {
            _ = writeln!(text, "Binaries for {}", words::list(&self.platforms));
        }
        self.refusal.iter().for_each(|refusal| _ = writeln!(text, "It cannot run here: {refusal}"));
        for group in self.variables.chunk_by(|a, b| a.causality == b.causality) {
            let cells = group.iter().take(limit).map(|row| {
                let start = row.start.as_ref().map(|start| format!("= {start}")).unwrap_or_default();
                let [unit, about] = [row.unit, row.description].map(|text| text.unwrap_or_default().to_owned());
                [row.name.into(), start, unit, row.r#type.clone(), row.variability.clone(), about]
            });
            let heading = words::count(group.len(), &group[0].causality.replace("Parameter", " parameter"));
            text += &section(&heading, aligned(&cells.collect::<Vec<_>>()), group.len());
        }
        let violations = self.violations.iter().take(limit).map(Violation::to_string).collect();
        let heading = words::count(self.violations.len(), "violation") + " of the FMI standard";
        text + &section(&heading, violations, self.violations.len())
    }
}

impl<'a> FmuComparison<'a> {
    pub fn of(old: &'a Fmu, new: &'a Fmu) -> Self {
        let differences = fmu::differences(old, new);
        Self {
            format: 1,
            reference: Identity::of(old),
            updated: Identity::of(new),
            identical: old.digest == new.digest,
            breaks_interface: differences.iter().any(|difference| difference.breaks_interface),
            differences,
        }
    }

    /// With at most `limit` rows of each list.
    pub fn text(&self, limit: usize) -> String {
        let mut text = self.reference.text() + &self.updated.text();
        if self.identical {
            return text + "\nThey are the same bytes.";
        }
        for (breaks, heading) in
            [(true, "Changes that break the interface"), (false, "Changes that keep the interface")]
        {
            let group: Vec<_> =
                self.differences.iter().filter(|difference| difference.breaks_interface == breaks).collect();
            text += &section(heading, group.iter().take(limit).map(ToString::to_string).collect(), group.len());
        }
        if self.differences.is_empty() {
            text += "\nThe files differ, but not in their interface, their start values or the files inside them.\n";
        }
        text + "\nOnly a run can tell whether they behave alike: see `adioss accept` and `adioss diagnose`."
    }
}

/// A heading over the first `lines` of `total`. An empty list is left out.
fn section(heading: &str, lines: Vec<String>, total: usize) -> String {
    let more = (total > lines.len()).then(|| format!("and {} more; --all lists them", total - lines.len()));
    let body: String = lines.into_iter().chain(more).map(|line| format!("  {line}\n")).collect();
    if total == 0 { body } else { format!("\n{heading}\n{body}") }
}

fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    const WIDEST: usize = 48;
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        cells.map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end().replace('\n', " ")
    };
    rows.iter().map(line).collect()
}
