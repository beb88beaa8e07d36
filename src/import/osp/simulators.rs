//! Makes a module of each simulator, with its step and its initial values.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use roxmltree::Node;

use super::{Importer, elements, number, required};
use crate::fmu::Value;
use crate::fmu::xml::{self, child};
use crate::import::draft::{ModuleDraft, unique_name};
use crate::os::paths::folder_of;
use crate::words;
use crate::workflow::time::Seconds;

impl Importer {
    pub fn read_simulator(&mut self, node: Node<'_, '_>) {
        if node.tag_name().name() != "Simulator" {
            return self.refuse_unknown(node);
        }
        let Some(name) = self.check(node, required(node, "name")) else { return };
        if self.simulators.insert(name.into(), None).is_some() {
            return self.refuse(node, format!("two simulators are called `{name}`; rename one"));
        }
        let module = self.module(node, name).map_err(|cause| format!("the simulator `{name}`: {cause}"));
        let Some(mut module) = self.check(node, module) else { return };
        for part in elements(node).filter(|part| part.tag_name().name() != "InitialValues") {
            self.refuse_unknown(part);
        }
        for initial in child(node, "InitialValues").into_iter().flat_map(elements) {
            let outcome = self.set(&mut module, initial);
            self.check(initial, outcome);
        }
        self.simulators.insert(name.into(), Some(self.draft.modules.len()));
        self.draft.modules.push(module);
    }

    fn module(&mut self, node: Node<'_, '_>, simulator: &str) -> Result<ModuleDraft, String> {
        let path = self.locate(required(node, "source")?, simulator)?;
        let fmu = self.files.fmu(&path).map_err(|error| error.to_string())?;
        let name = unique_name(simulator, &mut self.names);
        if name != simulator {
            self.draft.notes.push(format!("the simulator `{simulator}` is the module {name}"));
        }
        let step = node.attribute("stepSize").map(number).transpose()?.and_then(|step| self.step(step, &name));
        Ok(ModuleDraft { step, ..ModuleDraft::new(name, fmu) })
    }

    /// The file of a `source`. Nothing is fetched.
    fn locate(&mut self, source: &str, simulator: &str) -> Result<PathBuf, String> {
        let proxied = source.strip_prefix("proxyfmu://").and_then(|rest| Some(rest.split_once("?file=")?.1));
        if proxied.is_some() {
            self.draft.notes.push(format!("`{simulator}` runs on this machine, and not through proxyfmu"));
        }
        let uri = proxied.unwrap_or(source);
        let decoded =
            percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy().replace('\\', "/");
        if decoded.contains("://") || decoded.starts_with("//") {
            return Err(format!("`{source}` is no local file, and nothing is fetched; copy the FMU here, and name it"));
        }
        // A URI has a slash in front of a drive's letter.
        let plain = decoded.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(&decoded);
        let path = folder_of(&self.file.location.path).join(plain);
        if path.is_file() {
            Ok(path)
        } else {
            Err(format!("there is no file `{plain}`; add it, or correct the `source`"))
        }
    }

    /// As in libcosim, a step is cut to a whole number of base steps, and to at least one.
    fn step(&mut self, asked: f64, module: &str) -> Option<Seconds> {
        let base = Seconds::meant_by(self.draft.experiment.step?).filter(|base| base.value() > 0.0)?;
        let steps = (asked / base.value() + 1e-9).floor().max(1.0);
        let step = Seconds::ZERO.after(steps as u64, base)?;
        if asked != 0.0 && Seconds::meant_by(asked) != Some(step) {
            self.draft.notes.push(format!(
                "{module} asks for a step of {asked} s and gets {step} s, a whole number of base steps, as in libcosim"
            ));
        }
        (steps > 1.0).then_some(step)
    }

    fn set(&mut self, module: &mut ModuleDraft, node: Node<'_, '_>) -> Result<(), String> {
        let (name, description) = (required(node, "variable")?, &module.fmu.description);
        let cannot = |cause: String| format!("cannot set `{}`: {cause}", module.qualified(name));
        let Some((variable, _)) = description.locate(name, &[]) else {
            let hint = words::suggest(name, description.variables.iter().map(|variable| variable.name.as_str()));
            return Err(cannot(format!("it does not exist; {hint}")));
        };
        if let Some(reason) = variable.why_not_settable() {
            self.draft.notes.push(format!("the value for `{}` is left out: {reason}", module.qualified(name)));
            return Ok(());
        }
        let value = value(node).and_then(|value| description.accept(name, &value, &[]).map_err(|error| error.0));
        let value = value.map_err(cannot)?;
        module.parameters.insert(name.into(), value);
        Ok(())
    }
}

fn value(initial: Node<'_, '_>) -> Result<Value, String> {
    let typed = elements(initial).next().ok_or("it has no value; add one")?;
    let (kind, text) = (typed.tag_name().name(), required(typed, "value")?);
    let value = match kind {
        "Real" => Some(Value::Real(number(text)?)),
        "Integer" => text.trim().parse().ok().map(Value::Integer),
        "Boolean" => xml::truth(text.trim()).map(Value::Boolean),
        "String" => Some(Value::Text(text.into())),
        _ => return Err(format!("`{kind}` is no type; use Real, Integer, Boolean or String")),
    };
    value.ok_or_else(|| format!("`{text}` is no {kind}; correct it"))
}
