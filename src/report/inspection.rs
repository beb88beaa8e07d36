//! What `adioss inspect` says of one FMU, of two, or of a table, as JSON and as text.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::json::{FORMAT, merged};
use crate::fmu::{self, Causality, Fmu, Interface, Value, Variable, Violation};
use crate::table::{Channel, Survey};
use crate::words;

fn identity(Fmu { path, digest, description, .. }: &Fmu) -> (Json, String) {
    let (path, model, fmi) = (path.display().to_string(), &description.model_name, &description.version);
    let (version, exporter) = (description.model_version.as_ref(), description.exporter.as_ref());
    let json =
        json!({"path": path, "hash": digest, "model": model, "version": version, "fmi": fmi, "exporter": exporter});
    let version = version.map(|version| format!(" {version}")).unwrap_or_default();
    let exporter = exporter.map(|exporter| format!(" from {exporter}")).unwrap_or_default();
    (json, format!("{path}: {model}{version}, FMI {fmi}{exporter}, hash {}\n", digest.short()))
}

/// The text has at most `limit` rows of each list.
pub fn of_one(fmu: &Fmu, with_locals: bool, limit: usize) -> (Json, String) {
    let (description, (identity, mut text)) = (&fmu.description, identity(fmu));
    let (platforms, states, violations) = (fmu.platforms(), description.state_names(&[]).len(), fmu::lint(fmu));
    description.summary.iter().for_each(|summary| _ = writeln!(text, "{summary}"));
    let mut interfaces = Vec::new();
    for interface in Interface::ALL {
        let Some(capabilities) = description.capabilities(interface) else { continue };
        let claims: Vec<&str> =
            capabilities.claims().into_iter().filter(|claim| claim.holds).map(|claim| claim.text).collect();
        let states = (interface == Interface::ModelExchange).then(|| format!("has {}", words::count(states, "state")));
        let facts = words::list(states.as_deref().into_iter().chain(claims.clone()));
        _ = writeln!(text, "{interface}{}{facts}", if facts.is_empty() { "" } else { ": " });
        interfaces.push(json!({"interface": interface, "capabilities": claims}));
    }
    if !platforms.is_empty() {
        _ = writeln!(text, "Binaries for {}", words::list(&platforms));
    }
    let terminals: Vec<String> = fmu.terminals().into_iter().flatten().map(|terminal| terminal.name).collect();
    if !terminals.is_empty() {
        _ = writeln!(text, "Terminals: {}", words::some_of(&terminals, limit));
    }
    let refusal = fmu.choose(None).err().map(|error| error.problem.to_string());
    refusal.iter().for_each(|refusal| _ = writeln!(text, "It cannot run here: {refusal}"));

    let is_shown = |variable: &&Variable| with_locals || variable.causality <= Causality::StructuralParameter;
    let mut variables: Vec<&Variable> = description.variables.iter().filter(is_shown).collect();
    variables.sort_by_key(|variable| variable.causality);
    let mut rows = Vec::new();
    for group in variables.chunk_by(|a, b| a.causality == b.causality) {
        let (causality, mut cells) = (group[0].causality.to_string(), Vec::new());
        for variable @ Variable { name, unit, description: about, .. } in group {
            let (kind, variability) = (description.type_text(variable), variable.variability.to_string());
            let start = variable.start.as_ref().map(Value::to_json);
            rows.push(json!({
                "name": name, "causality": causality, "variability": variability, "type": kind, "unit": unit,
                "start": start, "description": about,
            }));
            let [unit, about] = [unit, about].map(|text| text.as_deref().unwrap_or_default().to_owned());
            cells.push([
                name.clone(),
                start.map(|start| format!("= {start}")).unwrap_or_default(),
                unit,
                kind,
                variability,
                about,
            ]);
        }
        cells.truncate(limit);
        text += &section(
            &words::count(group.len(), &causality.replace("Parameter", " parameter")),
            aligned(&cells),
            group.len(),
        );
    }
    let heading = words::count(violations.len(), "violation") + " of the FMI standard";
    text += &section(&heading, violations.iter().take(limit).map(Violation::to_string).collect(), violations.len());

    let experiment = description.experiment;
    let rest = json!({
        "description": description.summary, "interfaces": interfaces, "platforms": platforms, "refusal": refusal,
        "experiment": {"start": experiment.start, "stop": experiment.stop, "step": experiment.step},
        "states": states, "terminals": terminals, "variables": rows, "violations": violations,
    });
    (merged([json!({"format": FORMAT}), identity, rest]).collect(), text)
}

/// The text has at most `limit` rows of each list.
pub fn of_two(old: &Fmu, new: &Fmu, limit: usize) -> (Json, String) {
    let (differences, [(reference, first), (updated, second)]) = (fmu::differences(old, new), [old, new].map(identity));
    let json = json!({
        "format": FORMAT, "reference": reference, "updated": updated, "identical": old.digest == new.digest,
        "breaks_interface": differences.iter().any(|difference| difference.breaks_interface), "differences": differences,
    });
    let mut text = first + &second;
    if old.digest == new.digest {
        return (json, text + "\nThey are the same bytes.");
    }
    for (breaks, heading) in [(true, "Changes that break the interface"), (false, "Changes that keep the interface")] {
        let group: Vec<_> = differences.iter().filter(|difference| difference.breaks_interface == breaks).collect();
        text += &section(heading, group.iter().take(limit).map(ToString::to_string).collect(), group.len());
    }
    if differences.is_empty() {
        text += "\nThe files differ, but not in their interface, their start values or the files inside them.\n";
    }
    (json, text + "\nOnly a run can tell whether they behave alike: see `adioss accept` and `adioss diagnose`.")
}

/// The text has at most `limit` rows of each list.
pub fn of_table(path: &Path, survey: &Survey, limit: usize) -> (Json, String) {
    let Survey { channels, unreadable, .. } = survey;
    let range = |from: f64, to: f64, digits| [from, to].map(|end| words::significant(end, digits)).join(" to ");
    let origin = if survey.time_has_unit { "" } else { ", which has no unit and is taken to be in seconds" };
    let span = range(survey.start, survey.stop, 10);
    let mut text = format!("{}: {span} s by the column `{}`{origin}\n", path.display(), survey.time);
    let row = |channel: &Channel| {
        let longest = channel.longest_interval.map(|it| format!("uneven, up to {} s apart", words::significant(it, 3)));
        let kind = (channel.kind != "number").then(|| channel.kind.to_owned());
        let holes = (channel.holes > 0).then(|| format!("{} without a number", channel.holes));
        [
            channel.name.clone(),
            channel.unit.clone().unwrap_or_default(),
            channel.rate.map(|rate| words::amount(rate, 4, Some("Hz"))).unwrap_or_default(),
            channel.samples.to_string(),
            range(channel.start, channel.stop, 10) + " s",
            channel.min.zip(channel.max).map(|(min, max)| range(min, max, 5)).unwrap_or_default(),
            kind.into_iter().chain(longest).chain(holes).collect::<Vec<_>>().join("; "),
        ]
    };
    let titles = ["Name", "Unit", "Rate", "Samples", "Span", "Values", ""].map(String::from);
    let rows: Vec<_> = [titles].into_iter().chain(channels.iter().take(limit).map(row)).collect();
    text += &section(&words::count(channels.len(), "channel"), aligned(&rows), channels.len() + 1);
    let reasons = unreadable.iter().take(limit).map(|channel| channel.reason.clone()).collect();
    text += &section(&format!("{} that cannot be read", unreadable.len()), reasons, unreadable.len());
    (merged([json!({"format": FORMAT, "path": path.display().to_string()}), json!(survey)]).collect(), text)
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
