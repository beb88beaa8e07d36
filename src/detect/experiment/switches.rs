//! The `doe.*` columns.

use super::variable_of;
use crate::detect::{DetectError, Named};
use crate::table::{Column, DOE, Kind};

/// For each table, module and row, whether the updated version ran.
type Switches = Vec<Vec<Vec<bool>>>;

fn switch_columns<'a>(named: &Named<'a>) -> impl Iterator<Item = (&'a str, &'a Column)> {
    named.table.columns.iter().filter_map(|column| Some((variable_of(DOE, column.name())?, column)))
}

/// The modules that were switched, and their switches.
pub fn read(tables: &[Named], warnings: &mut Vec<String>) -> Result<(Vec<String>, Switches), DetectError> {
    let mut modules: Vec<String> = Vec::new();
    for named in tables {
        if switch_columns(named).next().is_none() {
            let problem = "no column says which versions ran: add `doe.MODULE` for each switched module, with 1 in \
                           the rows that its updated version produced and 0 in the others";
            return Err(DetectError::table(named, problem));
        }
        for (module, _) in switch_columns(named) {
            if !modules.iter().any(|known| known.eq_ignore_ascii_case(module)) {
                modules.push(module.to_owned());
            }
        }
    }
    let mut kept: Vec<(String, Vec<bool>)> = Vec::new();
    let mut switches: Switches = vec![Vec::new(); tables.len()];
    for module in modules {
        let columns: Vec<Vec<bool>> = tables.iter().map(|named| levels(named, &module)).collect::<Result<_, _>>()?;
        let steps: Vec<bool> = columns.iter().flat_map(|column| &column[1..]).copied().collect();
        if !steps.contains(&true) {
            warnings.push(format!("`doe.{module}` never varies from 0, so nothing can be said about {module}"));
            continue;
        }
        check_distinct(&module, &steps, &kept)?;
        switches.iter_mut().zip(columns).for_each(|(table, column)| table.push(column));
        kept.push((module, steps));
    }
    if kept.is_empty() {
        let problem = "the `doe.*` columns never vary from 0: give a run in which the versions were switched";
        return Err(DetectError::table(&tables[0], problem));
    }
    Ok((kept.into_iter().map(|(module, _)| module).collect(), switches))
}

/// Refuses a switched run that was given as the reference.
pub fn check_absent(reference: &Named) -> Result<(), DetectError> {
    match switch_columns(reference).find(|(_, column)| column.numbers().contains(&1.0)) {
        Some((module, _)) => {
            let problem = format!("`doe.{module}` says that an update ran: a reference runs no updated version");
            Err(DetectError::table(reference, problem))
        }
        None => Ok(()),
    }
}

fn levels(named: &Named, module: &str) -> Result<Vec<bool>, DetectError> {
    let name = format!("{DOE}{module}");
    let mut columns = switch_columns(named).filter(|(other, _)| other.eq_ignore_ascii_case(module));
    let Some((_, column)) = columns.next() else {
        return Err(DetectError::table(named, format!("`{name}` is missing: stacked runs switch the same modules")));
    };
    if let Some((other, _)) = columns.next() {
        return Err(DetectError::table(
            named,
            format!("`{name}` and `doe.{other}` name one module: rename one of them"),
        ));
    }
    let values = column.numbers();
    if let Some(row) = values.iter().position(|&value| value != 0.0 && value != 1.0) {
        let value = match column.header.kind {
            Kind::Text => format!("`{}`", named.table.texts.text(values[row])),
            _ => values[row].to_string(),
        };
        let time = named.table.time()[row];
        return Err(DetectError::table(named, format!("`{name}` is {value} at {time} s: a switch is 0 or 1")));
    }
    Ok(values.iter().map(|&value| value == 1.0).collect())
}

fn check_distinct(module: &str, steps: &[bool], earlier: &[(String, Vec<bool>)]) -> Result<(), DetectError> {
    if !steps.contains(&false) {
        return Err(DetectError::Schedule(format!(
            "`doe.{module}` never varies from 1, so its two versions cannot be compared: switch it during the run"
        )));
    }
    let tied = |other: &[bool]| steps.iter().zip(other).all(|(a, b)| (a == b) == (steps[0] == other[0]));
    match earlier.iter().find(|(_, other)| tied(other)) {
        Some((other, _)) => Err(DetectError::Schedule(format!(
            "`doe.{other}` and `doe.{module}` always move together, so {other} and {module} cannot be told apart: \
             switch them independently, as `adioss schedule` does"
        ))),
        None => Ok(()),
    }
}
