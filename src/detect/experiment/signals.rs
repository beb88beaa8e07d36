//! Which columns the detectors look at.

use super::{ROUNDING, check_finite, numbers, variable_of};
use crate::detect::{DetectError, Named, Tables};
use crate::table::{DOE, INPUTS, Kind};
use crate::words::{some_of, suggest};

pub struct Choice {
    pub imposed: Vec<String>,
    pub judged: Vec<String>,
    pub signals: Vec<String>,
}

/// Takes the `wanted` columns, or if there are none, every output that the tables share.
pub fn choose(tables: &Tables, wanted: &[String], warnings: &mut Vec<String>) -> Result<Choice, DetectError> {
    let first = &tables.switched[0];
    let fitted: Vec<Named> = [&tables.switched[..], &tables.reference].concat();
    let names = || first.table.names().skip(1).filter(|name| variable_of(DOE, name).is_none());
    let (imposed, outputs): (Vec<&str>, Vec<&str>) = names().partition(|name| variable_of(INPUTS, name).is_some());
    let mut judged = if wanted.is_empty() { outputs } else { resolve(first, wanted, &outputs)? };

    let lacking = |name: &str| fitted.iter().find(|named| named.table.find(name).is_none());
    let required = imposed.iter().chain(if wanted.is_empty() { &[][..] } else { &judged });
    if let Some((name, named)) = required.filter_map(|name| Some((name, lacking(name)?))).next() {
        return Err(DetectError::table(named, format!("`{name}` is missing, though {} has it", first.name)));
    }
    let partial: Vec<&str> = judged.extract_if(.., |name| lacking(name).is_some()).collect();
    note(warnings, "not in every table, and left out", &partial);
    for named in fitted.iter().chain(&tables.replay) {
        imposed.iter().chain(&judged).try_for_each(|name| check_finite(named, name))?;
    }

    let numeric = |name: &&str| !fitted.iter().any(|named| is_text(named, name));
    let (varying, constant): (Vec<&str>, Vec<&str>) =
        judged.iter().copied().filter(numeric).partition(|name| varies(&fitted, name));
    let texts: Vec<&str> = judged.iter().copied().filter(|name| !numeric(name)).collect();
    let (signals, copies) = distinct(&fitted, varying);
    if signals.is_empty() && !texts.iter().any(|name| varies(&fitted, name)) {
        let problem = "there is nothing to judge: every output is constant, or missing from another table";
        return Err(DetectError::table(first, problem));
    }
    note(warnings, "text, which no model is fitted to", &texts);
    note(warnings, "constant, so no model is fitted to them", &constant);
    note(warnings, "duplicates of other columns, so no model is fitted to them", &copies);
    let imposed = imposed.into_iter().filter(|name| numeric(name) && varies(&fitted, name)).collect();
    let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
    Ok(Choice { imposed: owned(distinct(&fitted, imposed).0), judged: owned(judged), signals: owned(signals) })
}

/// The table's own spelling of each wanted name, once.
fn resolve<'a>(named: &Named<'a>, wanted: &[String], outputs: &[&'a str]) -> Result<Vec<&'a str>, DetectError> {
    let mut names = Vec::new();
    for name in wanted.iter().map(|name| name.trim()) {
        let problem = match named.table.find(name).map(|column| column.name()) {
            Some(name) if names.contains(&name) => continue,
            Some(name) if outputs.contains(&name) => {
                names.push(name);
                continue;
            }
            Some(_) => format!("`{name}` is imposed, not computed by a module: leave it out of the signals"),
            None => format!("there is no column `{name}`: {}", suggest(name, outputs.iter().copied())),
        };
        return Err(DetectError::table(named, problem));
    }
    Ok(names)
}

fn is_text(named: &Named, name: &str) -> bool {
    named.table.find(name).is_some_and(|column| column.header.kind == Kind::Text)
}

fn varies(tables: &[Named], name: &str) -> bool {
    let first = numbers(tables[0].table, name)[0];
    let differs = |value: &f64| (value - first).abs() > ROUNDING * first.abs();
    tables.iter().any(|named| numbers(named.table, name).iter().any(differs))
}

/// Splits names into first occurrences and copies. A copy in another module is kept: it may be all that module has.
fn distinct<'a>(tables: &[Named], names: Vec<&'a str>) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut originals, mut copies, mut seen) = (Vec::new(), Vec::new(), Vec::new());
    for name in names {
        let owner = name.split_once('.').map(|(module, _)| module);
        let content = (owner, Vec::from_iter(tables.iter().map(|named| numbers(named.table, name))));
        if seen.contains(&content) {
            copies.push(name);
        } else {
            originals.push(name);
            seen.push(content);
        }
    }
    (originals, copies)
}

fn note(warnings: &mut Vec<String>, what: &str, names: &[&str]) {
    if !names.is_empty() {
        let shown = some_of(names.iter().map(|name| format!("`{name}`")), 8);
        warnings.push(format!("these columns are {what}: {shown}"));
    }
}
