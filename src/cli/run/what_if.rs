//! The flags that change a workflow for one run, and leave its file alone.

use std::path::Path;

use crate::cli::exit::Stop;
use crate::fmu::Causality;
use crate::table::split_name;
use crate::words;
use crate::workflow::document::{DEFAULT_SCENARIO, Layer, Parameters};
use crate::workflow::time::Seconds;
use crate::workflow::{Document, Workflow};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct WhatIf {
    /// Gives a parameter this value, in its own unit, over any in the workflow; can be repeated
    #[arg(long, value_name = "MODULE.VARIABLE=VALUE", value_parser = setting, conflicts_with_all = ["new", "from"])]
    set: Vec<(String, serde_json::Value)>,
    /// Runs at this step instead of the workflow's
    #[arg(long, value_name = "SECONDS", value_parser = step, conflicts_with_all = ["new", "from"])]
    step: Option<Seconds>,
}

/// The value is written as in a workflow.
fn setting(text: &str) -> Result<(String, serde_json::Value), String> {
    let parts = text.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
    let (name, value) = parts
        .filter(|(name, value)| split_name(name).is_some() && !value.is_empty())
        .ok_or("write it as MODULE.VARIABLE=VALUE, such as glider.mass=1800")?;
    let value = crate::workflow::yaml::value(value).ok_or("give a number, true or false, a quoted text or [1, 2]")?;
    Ok((name.into(), value))
}

fn step(text: &str) -> Result<Seconds, serde_json::Error> {
    serde_json::from_value(text.into())
}

fn set_last(parameters: &mut Parameters, name: &str, value: &serde_json::Value) {
    let written = Layer::Values(std::mem::take(&mut **parameters));
    parameters.layers.insert(0, written);
    parameters.layers.push(Layer::Values([(name.to_owned(), value.clone())].into()));
}

/// What feeds the variable `name` in every version that has it.
fn source_of<'a>(workflow: &'a Workflow, name: &str) -> Option<&'a str> {
    let (module, variable) = split_name(name)?;
    let [old, new] = workflow.module(module).ok()?.pair().map(|version| {
        let own = version.own_name(variable)?;
        version.inputs.iter().find(|input| input.port.name == own && input.when.is_none())
    });
    new.and(old).map(|input| input.source.as_str())
}

/// Whether a new value of the variable `name` changes its module's ports.
pub fn is_structural(workflow: &Workflow, name: &str) -> bool {
    let (module, variable) = split_name(name).unwrap_or_default();
    let found = workflow.module(module).ok().and_then(|it| it.reference.source.description().variable(variable));
    found.is_some_and(|found| found.causality == Causality::StructuralParameter)
}

impl WhatIf {
    pub fn setting(set: Vec<(String, serde_json::Value)>) -> Self {
        Self { set, step: None }
    }

    /// Each change, as a page names it.
    pub fn changes(&self) -> Vec<String> {
        let set = self.set.iter().map(|(name, value)| format!("{name} = {value}"));
        set.chain(self.step.map(|step| format!("a step of {step} s"))).collect()
    }

    /// The workflow with these changes. It also records the variables among `plotted` that it would not otherwise.
    /// Messages call the values `setter`, and the patterns `plotter`.
    pub fn load(&self, path: &Path, plotted: &[String], [setter, plotter]: [&str; 2]) -> Result<Workflow, Stop> {
        let written = Workflow::load(path)?;
        if let Some((name, source)) = self.set.iter().find_map(|(name, _)| Some((name, source_of(&written, name)?))) {
            return Err(Stop::usage(format!("with {setter}: cannot set `{name}`, since it is connected to {source}")));
        }
        let is_recorded = |pattern: &&String| {
            let mut outputs = written.modules.iter().flat_map(|it| it.versions()).flat_map(|(_, it)| &it.outputs);
            outputs.any(|output| words::matches(pattern, &output.column))
        };
        let is_of_module = |pattern: &&String| split_name(pattern).is_some_and(|(it, _)| written.module(it).is_ok());
        let recorded: Vec<&String> = plotted.iter().filter(is_of_module).filter(|it| !is_recorded(it)).collect();
        let flags = [(setter, !self.set.is_empty()), ("--step", self.step.is_some()), (plotter, !recorded.is_empty())];
        let flags = words::list(flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag));
        if flags.is_empty() {
            return Ok(written);
        }
        let edit = |document: &mut Document| {
            self.edit(document, &written);
            document.record.extend(recorded.into_iter().cloned());
        };
        Workflow::load_edited(path, edit).map_err(|error| Stop::usage(format!("with {flags}: {}", error.causes())))
    }

    fn edit(&self, document: &mut Document, written: &Workflow) {
        if let Some(step) = self.step {
            document.time.step = step;
            document.update.iter_mut().for_each(|update| update.step = None);
        }
        for (name, value) in &self.set {
            let (module, variable) = split_name(name).unwrap_or_default();
            // It changes the ports, so no scenario can set it. Anything else is set there, where it prevails.
            if let Some(entry) = document.modules.get_mut(module).filter(|_| is_structural(written, name)) {
                set_last(&mut entry.parameters, variable, value);
                entry.update.iter_mut().for_each(|update| set_last(&mut update.parameters, variable, value));
                continue;
            }
            if document.scenarios.is_empty() {
                document.scenarios.insert(DEFAULT_SCENARIO.into(), Default::default());
            }
            document.scenarios.values_mut().for_each(|scenario| set_last(&mut scenario.parameters, name, value));
        }
    }
}
