//! A draft as YAML with comments, which no serialiser writes.

use std::collections::HashMap;
use std::path::Path;

use super::draft::{Draft, ModuleDraft, UpdateDraft};
use crate::fmu::{Interface, Value};
use crate::table::{INPUTS, split_name};
use crate::workflow::document::{FORMAT, Link};
use crate::workflow::kpi::Expression;
use crate::workflow::time::Seconds;
use crate::workflow::yaml::write::{self, is_plain, is_unprintable, number, quoted, scalar};

/// How the file spells each path.
type Paths<'a> = HashMap<&'a Path, String>;

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, depth: usize, line: impl AsRef<str>) {
        self.0.extend(["  ".repeat(depth).as_str(), line.as_ref(), "\n"]);
    }

    fn comment(&mut self, depth: usize, text: impl AsRef<str>) {
        self.add(depth, format!("# {}", text.as_ref().replace(is_unprintable, " ")));
    }

    /// A key with one line for each entry below it, or nothing if there is none.
    fn block(&mut self, depth: usize, key: &str, entries: impl IntoIterator<Item = String>) {
        for (index, entry) in entries.into_iter().enumerate() {
            if index == 0 {
                self.add(depth, format!("{key}:"));
            }
            self.add(depth + 1, entry);
        }
    }
}

pub fn render(draft: &Draft, paths: &Paths<'_>) -> String {
    let mut lines = Lines::default();
    lines.comment(0, "Drafted by `adioss init`. Paths are relative to this file. Please check:");
    draft.notes.iter().for_each(|note| lines.comment(0, format!("- {note}")));
    lines.add(0, format!("format: {FORMAT}"));
    let [start, stop, step] = [draft.start, draft.stop, draft.step].map(seconds);
    lines.add(0, format!("time: {{start: {start}, stop: {stop}, step: {step}}}  # seconds\n\nmodules:"));
    draft.modules.iter().for_each(|module| write_module(&mut lines, module, paths));
    if draft.modules.iter().all(|module| module.update.is_none()) {
        lines.comment(2, "To examine a new version, add: update: {fmu: NEW.fmu}");
    }
    write_connections(&mut lines, draft);
    let bond = |(name, signals): (&String, &Vec<String>)| {
        format!("{}: [{}]", scalar(name), signals.iter().map(|signal| scalar(signal)).collect::<Vec<_>>().join(", "))
    };
    lines.block(0, "bonds", draft.bonds.iter().map(bond));
    write_scenarios(&mut lines, draft, paths);
    lines.add(0, "");
    let kpi = |output: &String| {
        let bare = format!("rms({output})");
        let is_read_whole = Expression::parse(&bare).is_ok_and(|kpi| kpi.variables() == [output.as_str()]);
        let value = if is_read_whole { bare } else { format!("rms(`{output}`)") };
        format!(
            "{}: {{value: {}, tolerance: {{abs: 1.0e-9, rel: 0.1%}}}}",
            scalar(&format!("{output}.rms")),
            scalar(&value)
        )
    };
    lines.block(0, "kpis", draft.results.iter().map(kpi));
    lines.0
}

fn write_module(lines: &mut Lines, module: &ModuleDraft, paths: &Paths<'_>) {
    lines.add(1, format!("{}:", scalar(&module.name)));
    lines.add(2, format!("fmu: {}", scalar(&paths[module.fmu.path.as_path()])));
    if let Some(step) = module.step {
        lines.add(2, format!("step: {}", seconds(step)));
    }
    match module.interface {
        Some(Interface::CoSimulation) => lines.add(2, "interface: co-simulation"),
        Some(Interface::ModelExchange) => lines.add(2, "interface: model-exchange"),
        None => {}
    }
    lines.block(
        2,
        "parameters",
        module.parameters.iter().map(|(name, own)| format!("{}: {}", scalar(name), value(own))),
    );
    let Some(UpdateDraft { fmu, parameters, rename, connections }) = &module.update else { return };
    lines.add(2, "update:");
    if let Some(fmu) = fmu {
        lines.add(3, format!("fmu: {}", scalar(&paths[fmu.path.as_path()])));
    }
    let setting = |(name, own): (&String, &Option<Value>)| {
        format!("{}: {}", scalar(name), own.as_ref().map_or("null".into(), value))
    };
    lines.block(3, "parameters", parameters.iter().map(setting));
    lines.block(3, "rename", rename.iter().map(|(old, new)| format!("{}: {}", scalar(old), scalar(new))));
    lines.block(3, "connections", connections.iter().map(connection));
}

fn write_connections(lines: &mut Lines, draft: &Draft) {
    lines.add(0, "");
    let terminals = draft.terminals.iter().map(|[one, other]| {
        let text = format!("{one} <-> {other}");
        format!("- {}", if is_plain(one) && is_plain(other) { text } else { quoted(&text) })
    });
    lines.block(0, "connections", terminals.chain(draft.connections.iter().map(connection)));
    if draft.unconnected.is_empty() {
        return;
    }
    if draft.connections.is_empty() && draft.terminals.is_empty() {
        lines.comment(0, "connections:");
    }
    lines.comment(
        1,
        "Nothing feeds these inputs, so they keep their start values. `inputs.NAME` is a column of a table.",
    );
    for (to, sources) in &draft.unconnected {
        let column = [format!("{INPUTS}{}", split_name(to).map_or("", |(_, variable)| variable))];
        for from in if sources.is_empty() { &column[..] } else { sources } {
            lines.comment(1, connection(&Link::plain(from, to)));
        }
    }
}

fn write_scenarios(lines: &mut Lines, draft: &Draft, paths: &Paths<'_>) {
    if !draft.scenarios.is_empty() {
        lines.add(0, "\nscenarios:");
    } else if !draft.unconnected.is_empty() {
        lines.add(0, "\n# scenarios:\n#   cycle: {inputs: cycle.csv}");
    }
    for scenario in &draft.scenarios {
        // A stop of its own would override the one under `time`, which is the one that people edit.
        let stop = scenario.end.filter(|end| *end != draft.stop);
        let stop = stop.map(|end| format!(", stop: {}", seconds(end))).unwrap_or_default();
        let table = scalar(&paths[scenario.table.as_path()]);
        let table = scenario.shift.map_or(table.clone(), |shift| format!("{{file: {table}, shift: {shift}}}"));
        lines.add(1, format!("{}: {{inputs: {table}{stop}}}", scalar(&scenario.name)));
    }
}

fn connection(link: &Link) -> String {
    let Link { from, to, .. } = link;
    if *link != Link::plain(from, to) || [from, to].iter().any(|end| end.contains("->") || end.trim() != *end) {
        return format!("- {}", write::link(link));
    }
    // Outside braces, a subscript needs no quotes.
    let arrow = format!("{from} -> {to}");
    format!(
        "- {}",
        if [from, to].iter().all(|end| is_plain(&end.replace(['[', ',', ']'], "_"))) { arrow } else { quoted(&arrow) }
    )
}

fn value(own: &Value) -> String {
    match own {
        Value::Real(real) => number(*real),
        Value::Text(text) => quoted(text),
        Value::List(elements) => format!("[{}]", elements.iter().map(value).collect::<Vec<_>>().join(", ")),
        Value::Integer(_) | Value::Unsigned(_) | Value::Boolean(_) => own.to_string(),
    }
}

fn seconds(time: Seconds) -> String {
    let text = time.to_string();
    if text.contains('/') { text } else { number(time.value()) }
}
