//! Building a workflow in code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::error::Error;
use super::workflow::Workflow;
use crate::os::files;
use crate::workflow;

/// A workflow file that is being written. Nothing is checked before [`Draft::build`] or [`Draft::save`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    path: PathBuf,
    document: Value,
}

/// The largest change of a KPI that is ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Tolerance {
    /// In the KPI's unit.
    Absolute(f64),
    /// In percent of W0's value.
    Percent(f64),
}

impl Draft {
    /// A workflow without modules, which runs to `stop` in steps of `step`, both in seconds.
    ///
    /// Its paths are relative to the folder of `path`, where its store is too. Only `save` writes that file.
    pub fn new(path: impl Into<PathBuf>, stop: f64, step: f64) -> Self {
        Self { path: path.into(), document: json!({"format": 1, "time": {"stop": number(stop), "step": number(step)}}) }
    }

    /// Starts from a workflow file, without its comments.
    ///
    /// # Errors
    /// When the file is no workflow.
    pub fn load(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        Ok(Self { document: workflow::read_as_json(&path)?, path })
    }

    /// Adds a module, or gives it another FMU.
    pub fn module(self, name: &str, fmu: impl AsRef<Path>) -> Self {
        self.set(&["modules", name, "fmu"], fmu.as_ref().to_string_lossy())
    }

    /// Gives a module this FMU in W1.
    pub fn update(self, module: &str, fmu: impl AsRef<Path>) -> Self {
        self.set(&["modules", module, "update", "fmu"], fmu.as_ref().to_string_lossy())
    }

    /// Gives a parameter or an unconnected input a value, after the module's other `parameters`.
    pub fn parameter(self, module: &str, name: &str, value: f64) -> Self {
        self.push(&["modules", module, "parameters"], json!({name: number(value)}))
    }

    /// Feeds `target`, such as `battery.demand`, from `source`, such as `motor.power` or `inputs.speed`.
    pub fn connect(self, source: &str, target: &str) -> Self {
        self.push(&["connections"], json!({"from": source, "to": target}))
    }

    /// Adds a scenario whose `inputs` are the columns of a table.
    pub fn scenario(self, name: &str, table: impl AsRef<Path>) -> Self {
        self.set(&["scenarios", name, "inputs"], table.as_ref().to_string_lossy())
    }

    /// Adds a KPI with an expression such as `max(battery.temp)`.
    pub fn kpi(self, name: &str, value: &str, tolerance: Tolerance) -> Self {
        let tolerance = match tolerance {
            Tolerance::Absolute(limit) => number(limit),
            Tolerance::Percent(percent) => format!("{percent}%").into(),
        };
        self.set(&["kpis", name, "value"], value).set(&["kpis", name, "tolerance"], tolerance)
    }

    /// Sets any key of the file, as in `set(&["kpis", "energy", "unit"], "kWh")`.
    pub fn set(mut self, keys: &[&str], value: impl Into<Value>) -> Self {
        *self.entry(keys) = value.into();
        self
    }

    /// Makes a list of what the key holds, and adds to it.
    fn push(mut self, keys: &[&str], value: Value) -> Self {
        match self.entry(keys) {
            Value::Array(list) => list.push(value),
            entry @ Value::Null => *entry = json!([value]),
            entry => *entry = json!([entry.take(), value]),
        }
        self
    }

    fn entry(&mut self, keys: &[&str]) -> &mut Value {
        keys.iter().fold(&mut self.document, |parent, key| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[*key]
        })
    }

    /// Checks it against its FMUs and tables. No FMU code runs.
    ///
    /// # Errors
    /// Lists every mistake.
    pub fn build(&self) -> Result<Workflow, Error> {
        Ok(Workflow::of_updates(workflow::Workflow::from_text(self.text()?, &self.path)?))
    }

    /// Checks it, and writes its file, which the [`Gates`](crate::Gates) need.
    ///
    /// # Errors
    /// When it has mistakes, or the file cannot be written.
    pub fn save(&self) -> Result<Workflow, Error> {
        let (workflow, written) = (self.build()?, files::replace(&self.path, self.text()?));
        written
            .map(|()| workflow)
            .map_err(|error| Error::input(format!("cannot write {}: {error}", self.path.display())))
    }

    fn text(&self) -> Result<String, Error> {
        serde_saphyr::to_string(&self.document).map_err(Error::input)
    }
}

/// NaN and infinity become text, which is refused. As `null` they would stand for the default.
fn number(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}
