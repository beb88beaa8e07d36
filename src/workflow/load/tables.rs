//! Reads a scenario's table, and fits it to the inputs that it feeds.

use indexmap::IndexMap;

use super::{ColumnUse, Loader, at};
use crate::fmu::{Value, ValueError};
use crate::table::{Column, INPUTS, Kind, Need, Table, TableError, TableFile, likely_time_unit};
use crate::workflow::files::{locate, missing_file_hint};
use crate::workflow::time::Seconds;
use crate::workflow::yaml::Step;
use crate::workflow::yaml::write::scalar;
use crate::workflow::{Input, Inputs, Measure, Module, Side, Version, Workflow, document};

/// Of a wider table, such as another tool's whole result, only the columns in use are read.
const MAX_COLUMNS_ALL_RECORDED: usize = 32;

impl Loader<'_> {
    pub(super) fn inputs(
        &mut self,
        workflow: &Workflow,
        name: &str,
        entry: &document::Scenario,
        stop: Option<Seconds>,
        uses: &[ColumnUse],
    ) -> Option<Inputs> {
        let Some(document::InputTable { file, time, units }) = &entry.inputs.as_ref().map(document::Inputs::table)
        else {
            let first = uses.first()?;
            let hint = format!("give one with `scenarios: {{{}: {{inputs: FILE.csv}}}}`", scalar(name));
            self.error(
                &first.at,
                format!("`{}` needs a table, and the scenario {name} has none; {hint}", first.column),
            );
            return None;
        };
        let (place, path) = (at!["scenarios", name, "inputs"], locate(self.path, file));
        let read = TableFile::open_with(&path, time.as_deref(), units)
            .and_then(|source| Ok((self.read_columns(&source, workflow, uses)?, source)));
        let (mut table, source) =
            read.map_err(|error| self.error(place, format!("{error}{}", missing_file_hint(&path)))).ok()?;
        if let Some(Err(cause)) = stop.map(|stop| covers(&table, workflow, stop, entry.repeat)) {
            self.error(place, format!("{} {cause}", path.display()));
        }
        if let Some(column) = source.time_without_unit()
            && let Some(stop) = stop
            && let Some(unit) = likely_time_unit(table.time(), stop.value(), workflow.platform.step.value())
        {
            let (last, column) = (table.time()[table.rows() - 1], scalar(column));
            let given = units.iter().map(|(name, unit)| format!(", {}: {}", scalar(name), scalar(unit)));
            let (file, given) = (scalar(file), given.collect::<String>());
            let message = format!(
                "the time in {} has no unit and goes to {last}, but the run stops at {stop} s; if it is in {unit}, write \
                 `inputs: {{file: {file}, time: {column}, units: {{{column}: {unit}{given}}}}}`, and if it is in \
                 seconds, the same with `s`",
                path.display()
            );
            self.error(place, message);
        }
        drop(source);
        let mut measures = vec![Measure::default()];
        if let Some((time, columns)) = table.columns.split_first_mut() {
            for column in columns {
                let at = uses.iter().find(|used| used.column == column.name()).map(|used| used.at.as_slice());
                measures.push(self.fit_column(at, workflow, column, &time.cells, [name, file]));
            }
        }
        Some(Inputs::new(path, table, measures))
    }

    /// The columns in use, under the workflow's spelling, and whichever others are complete columns of numbers.
    fn read_columns(
        &mut self,
        source: &TableFile,
        workflow: &Workflow,
        uses: &[ColumnUse],
    ) -> Result<Table, TableError> {
        let mut used: IndexMap<&str, &str> = IndexMap::new();
        for ColumnUse { column, at, .. } in uses {
            match source.find(&column[INPUTS.len()..]) {
                Ok(name) => _ = used.insert(column, name),
                Err(error) => self.error(at, format!("`{column}`: {error}")),
            }
        }
        let inputs = || workflow.modules.iter().flat_map(Module::versions).flat_map(|(_, version)| &version.inputs);
        let need = |column: &str| {
            let fed = || inputs().filter(|input| input.source == column);
            match fed().any(|input| input.port.kind == Kind::Text) {
                true => Need::Text,
                false if fed().any(|input| !input.port.continuous) => Need::Held,
                false => Need::Finite,
            }
        };
        let is_narrow = source.names().count() <= MAX_COLUMNS_ALL_RECORDED;
        let mut wanted: Vec<(String, (&str, Need))> = Vec::new();
        for name in source.names() {
            let columns = used.iter().filter(|(_, spelling)| **spelling == name).map(|(column, _)| *column);
            let before = wanted.len();
            wanted.extend(columns.map(|column| (column.to_owned(), (name, need(column)))));
            if wanted.len() == before && is_narrow && source.is_readable(name) {
                wanted.push((format!("{INPUTS}{name}"), (name, Need::AsWritten)));
            }
        }
        let read = |wanted: &[(String, (&str, Need))]| {
            let mut table = source.read(&wanted.iter().map(|(_, need)| *need).collect::<Vec<_>>())?;
            table
                .columns
                .iter_mut()
                .skip(1)
                .zip(wanted)
                .for_each(|(column, (name, _))| column.header.name.clone_from(name));
            Ok(table)
        };
        // If an unused column is faulty, the unused ones are not recorded.
        let mut table = read(&wanted).or_else(|_: TableError| {
            wanted.retain(|(column, _)| used.contains_key(column.as_str()));
            read(&wanted)
        })?;
        let is_complete = |column: &Column| {
            column.header.kind != Kind::Text && column.numbers().iter().all(|value| value.is_finite())
        };
        table.columns.retain(|column| used.contains_key(column.name()) || is_complete(column));
        Ok(table)
    }

    /// Checks a column against the inputs that it feeds, and gives its unit.
    fn fit_column(
        &mut self,
        at: Option<&[Step]>,
        workflow: &Workflow,
        column: &mut Column,
        time: &[f64],
        [scenario, file]: [&str; 2],
    ) -> Measure {
        let measure = Measure::of_text(column.header.unit.clone());
        let Some(at) = at else { return measure };
        let name = column.name().to_owned();
        let fed = |side| {
            let inputs = workflow
                .modules
                .iter()
                .flat_map(move |m| m.version(side).inputs.iter().map(move |input| (m, m.version(side), input)));
            inputs.filter(|(.., input)| input.source == name)
        };
        let implied = self.implied_unit(at, workflow, column);
        for (module, version, input) in fed(Side::Reference).chain(fed(Side::Updated)) {
            let given = implied.as_ref().filter(|_| input.former.is_some()).unwrap_or(&measure);
            self.check_fit(at, &module.name, input, column.header.kind, given);
            if let Some((row, cause)) = first_rejected_value(column, version, input) {
                let to = format!("{}.{}", module.name, input.port.name);
                self.error(at, format!("at {} s in {file}, `{name}` does not fit `{to}`: {cause}", time[row]));
            }
        }
        self.settle_unit(at, workflow, scenario, column, implied)
    }
}

fn covers(table: &Table, workflow: &Workflow, stop: Seconds, repeats: bool) -> Result<(), String> {
    let slack = crate::workflow::time::TABLE_SLACK * workflow.platform.step.value();
    match (table.time().first(), table.time().last()) {
        // A single row holds at all times.
        _ if table.rows() == 1 => Ok(()),
        (Some(first), _) if *first > workflow.start.value() + slack => {
            Err(format!("begins at {first} s, after the start time {} s; add a row, or start later", workflow.start))
        }
        (Some(first), Some(last)) if repeats && last - first < workflow.platform.step.value() - slack => {
            Err("is shorter than one step, and so cannot be repeated; extend it".into())
        }
        (_, Some(last)) if !repeats && *last < stop.value() - slack => Err(format!(
            "ends at {last} s, before the stop time {stop} s; extend it, stop earlier, or add `repeat: true`"
        )),
        (None, _) => Err("has no rows; add them".into()),
        _ => Ok(()),
    }
}

/// The first value that an input for whole numbers cannot take.
fn first_rejected_value(column: &Column, version: &Version, input: &Input) -> Option<(usize, ValueError)> {
    if matches!(input.port.kind, Kind::Real | Kind::Text) {
        return None;
    }
    let value = |cell: f64| match column.header.kind {
        Kind::Int64 => Value::Integer(cell.to_bits() as i64),
        Kind::UInt64 => Value::Unsigned(cell.to_bits()),
        _ => Value::Real(cell),
    };
    let refusal =
        |&cell| version.source.description().accept(&input.port.name, &value(cell), &version.parameters).err();
    column.cells.iter().enumerate().find_map(|(row, cell)| Some((row, refusal(cell)?)))
}
