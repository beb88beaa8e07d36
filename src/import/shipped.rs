//! Reads the reference experiments that an FMU ships under the layered standard FMI-LS-REF.

use percent_encoding::percent_decode_str;
use roxmltree::Node;

use super::ssp::parameter_values;
use crate::fmu::xml::{self, child, children};
use crate::fmu::{Experiment, Fmu, Value};

const MANIFEST: &str = "extra/org.fmi-standard.fmi-ls-ref/fmi-ls-manifest.xml";
/// Uncertainty analyses have no results to compare.
const ROLES: [&str; 3] = ["experiment", "experiment/smoke-test", "experiment/validation"];
const EXPERIMENTS: &str = "application/x-ma-hs-experiments";

#[derive(Default)]
pub struct Shipped {
    pub times: Experiment,
    pub parameters: Vec<(String, Value)>,
    /// CSV, as is the next.
    pub stimuli: Option<Vec<u8>>,
    pub results: Option<Vec<u8>>,
    /// Nothing says which experiment the results are of, and the default one is assumed.
    pub is_assumed: bool,
}

/// Each by its name, or why it cannot be used. Files that the manifest lists may be missing, as the standard allows.
pub fn shipped_experiments(fmu: &Fmu) -> Vec<(String, Result<Shipped, String>)> {
    let read = |name: &str| fmu.file(name, xml::MAX_BYTES).ok();
    let Some(text) = read(MANIFEST).map(|bytes| xml::decode(&bytes)) else { return Vec::new() };
    let manifest = match xml::parse(&text) {
        Ok(manifest) => manifest,
        Err(error) => return vec![(MANIFEST.into(), Err(error.to_string()))],
    };
    let related = |roles: &'static [&str]| {
        let listed = children(manifest.root_element(), "Related")
            .filter(|node| node.attribute("role").is_some_and(|role| roles.contains(&role)));
        listed.filter_map(|node| resolve(MANIFEST, node).and_then(|name| Some((read(&name)?, name, node))))
    };
    let mut all = Vec::new();
    let is_readable = |node: &Node<'_, '_>| node.attribute("type").is_none_or(|kind| kind == EXPERIMENTS);
    for (bytes, file, _) in related(&ROLES).filter(|(.., node)| is_readable(node)) {
        match xml::parse(&xml::decode(&bytes)) {
            Ok(document) => all.extend(
                document
                    .root_element()
                    .children()
                    .filter(|node| node.tag_name().name().ends_with("Experiment"))
                    .map(|node| (node.attribute("name").unwrap_or(&file).to_owned(), experiment(fmu, &file, node))),
            ),
            Err(error) => all.push((file, Err(error.to_string()))),
        }
    }
    let has_experiments = !all.is_empty();
    for (bytes, name, node) in related(&["result"]).filter(|(_, name, _)| name.to_lowercase().ends_with(".csv")) {
        let is_assumed = !node.attribute("description").is_some_and(names_default_experiment);
        if !(is_assumed && has_experiments) {
            let name = name.rsplit('/').next().unwrap_or_default().to_owned();
            all.push((name, Ok(Shipped { results: Some(bytes), is_assumed, ..Shipped::default() })));
        }
    }
    all
}

/// Whether a description says that these are the default experiment's results, and says nothing else.
fn names_default_experiment(description: &str) -> bool {
    const FILLERS: [&str; 12] = [
        "the",
        "of",
        "for",
        "from",
        "output",
        "outputs",
        "result",
        "results",
        "reference",
        "simulation",
        "expected",
        "csv",
    ];
    let text = description.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !FILLERS.contains(word));
    words.collect::<String>() == "defaultexperiment"
}

fn experiment(fmu: &Fmu, file: &str, node: Node<'_, '_>) -> Result<Shipped, String> {
    let number = |name: &str| {
        let parse = |text: &str| text.trim().parse().map_err(|_| format!("{name}=\"{text}\" is not a number"));
        node.attribute(name).map(parse).transpose()
    };
    let part = |tag: &'static str, kind: &str| {
        let read = |part: Node<'_, '_>| match (part.attribute("type").filter(|own| *own != kind), resolve(file, part)) {
            (Some(other), _) => Err(format!("its {tag} are of the type `{other}`, and only `{kind}` is read")),
            (_, None) => Err(format!("its {tag} are not inside the FMU")),
            (_, Some(name)) => fmu.file(&name, xml::MAX_BYTES).map_err(|error| error.to_string()),
        };
        child(node, tag).map(read).transpose()
    };
    let parameters = part("Parameters", "application/x-ssp-parameter-set")?;
    Ok(Shipped {
        times: Experiment {
            start: number("startTime")?,
            stop: number("stopTime")?,
            step: number("stepSize")?,
            tolerance: number("tolerance")?,
        },
        parameters: parameters
            .map(|bytes| parameter_values(&xml::decode(&bytes), &fmu.description))
            .transpose()?
            .unwrap_or_default(),
        stimuli: part("Stimuli", "text/csv")?,
        results: part("References", "text/csv")?,
        is_assumed: false,
    })
}

/// The name in the archive of the `source` that `node` gives in the file `base`. `None` if that leads outside.
fn resolve(base: &str, node: Node<'_, '_>) -> Option<String> {
    let source =
        percent_decode_str(node.attribute("source").filter(|uri| !uri.contains(':') && !uri.starts_with('/'))?)
            .decode_utf8_lossy();
    let mut parts: Vec<&str> = base.split('/').collect();
    parts.pop();
    for part in source.split('/').filter(|part| *part != ".") {
        if part == ".." { _ = parts.pop()? } else { parts.push(part) }
    }
    Some(parts.join("/"))
}
