//! Reads a scenario's tables, and fits them to the inputs that they feed.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{ColumnUse, Loader, at, join};
use crate::fmu::{TICKS, Value, ValueError};
use crate::os::files;
use crate::table::{Column, INPUTS, Kind, Need, Table, TableError, TableFile, likely_time_unit};
use crate::words;
use crate::workflow::document::InputTable;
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
        let written = entry.tables();
        if written.is_empty() {
            let first = uses.first()?;
            let hint = format!("give one with `scenarios: {{{}: {{inputs: FILE.csv}}}}`", scalar(name));
            self.error(
                &first.at,
                format!("`{}` needs a table, and the scenario {name} has none; {hint}", first.column),
            );
            return None;
        }
        let place = at!["scenarios", name, "inputs"];
        let paths = written.iter().map(|table| locate(self.path, &table.file)).collect_vec();
        let open = |(InputTable { time, units, .. }, path): (&InputTable, &std::path::PathBuf)| {
            let source = TableFile::open_with(path, time.as_deref(), units);
            source.map_err(|error| self.error(place, format!("{error}{}", missing_file_hint(path)))).ok()
        };
        let sources: Vec<TableFile> =
            written.iter().zip(&paths).map(open).collect_vec().into_iter().collect::<Option<_>>()?;
        let shares = self.share_out(uses, &sources, &written);
        let read = itertools::izip!(sources, &written, &shares)
            .map(|(source, written, uses)| self.table(workflow, (name, entry), stop, (source, written), uses));
        let mut parts: Vec<(Table, Vec<Measure>)> = read.collect_vec().into_iter().collect::<Option<_>>()?;
        let path = files::least_readable(paths)?;
        if parts.len() == 1 {
            return parts.pop().map(|(table, measures)| Inputs::new(path, table, measures));
        }
        // A column that several tables have, and that nothing reads, is not recorded.
        let counts = parts.iter().flat_map(|(table, _)| table.names().skip(1).map(String::from)).counts();
        let (mut tables, mut measures) = (Vec::new(), vec![Measure::default()]);
        for ((mut table, own), uses) in parts.into_iter().zip(&shares) {
            let used: HashSet<&str> = uses.iter().map(|used| used.column.as_str()).collect();
            let is_kept = |column: &Column| counts[column.name()] == 1 || used.contains(column.name());
            let (columns, own): (Vec<_>, Vec<_>) =
                table.columns.drain(1..).zip(own.into_iter().skip(1)).filter(|(column, _)| is_kept(column)).unzip();
            table.columns.extend(columns);
            measures.extend(own);
            tables.push(table);
        }
        let table = joined(workflow, tables, stop.filter(|_| entry.repeat));
        Some(Inputs::new(path, table.map_err(|cause| self.error(place, cause)).ok()?, measures))
    }

    /// For each table, the uses of its columns. A name as it is spelled wins over one that is only alike.
    fn share_out(&mut self, uses: &[ColumnUse], sources: &[TableFile], written: &[InputTable]) -> Vec<Vec<ColumnUse>> {
        let mut shares = vec![Vec::new(); sources.len()];
        for used in uses {
            let (column, name) = (&used.column, &used.column[INPUTS.len()..]);
            let found = (0..sources.len()).filter_map(|at| Some((at, sources[at].spelling(name)?)));
            let owners = found.min_set_by_key(|(_, spelling)| *spelling != name);
            match owners[..] {
                _ if sources.len() == 1 => shares[0].push(used.clone()),
                [(owner, _)] => shares[owner].push(used.clone()),
                [] => {
                    let files = words::list(written.iter().map(|table| &table.file));
                    let hint = words::suggest(name, sources.iter().flat_map(TableFile::names));
                    self.error(&used.at, format!("`{column}`: there is no column `{name}` in {files}; {hint}"));
                }
                _ => {
                    let files = words::list(owners.iter().map(|(owner, _)| &written[*owner].file));
                    self.error(&used.at, format!("`{column}` is in {files}; rename it in all but one"));
                }
            }
        }
        shares
    }

    /// One table of a scenario, with the unit of each column.
    fn table(
        &mut self,
        workflow: &Workflow,
        (name, entry): (&str, &document::Scenario),
        stop: Option<Seconds>,
        (source, InputTable { file, units, shift, .. }): (TableFile, &InputTable),
        uses: &[ColumnUse],
    ) -> Option<(Table, Vec<Measure>)> {
        let (place, path) = (at!["scenarios", name, "inputs"], locate(self.path, file));
        let mut table =
            self.read_columns(&source, workflow, uses).map_err(|error| self.error(place, error.to_string())).ok()?;
        match *shift {
            Some(shift) if !shift.is_finite() => {
                self.error(place, format!("the `shift` of {file} is {shift}; give seconds"))
            }
            Some(shift) if shift != 0.0 => join::shift(&mut table.columns[0].cells, shift),
            _ => {}
        }
        if let Some(Err(cause)) = stop.map(|stop| covers(&table, workflow, stop, entry.repeat)) {
            self.error(place, format!("{} {cause}", path.display()));
        }
        if let Some(column) = source.time_without_unit()
            && let Some(stop) = stop
            && let Some(unit) = likely_time_unit(table.time(), stop.value(), workflow.platform.step.value())
        {
            let (last, column) = (table.time()[table.rows() - 1], scalar(column));
            let given = units.iter().map(|(name, unit)| format!(", {}: {}", scalar(name), scalar(unit)));
            let shift = shift.map(|shift| format!(", shift: {shift}")).unwrap_or_default();
            let (file, given) = (scalar(file) + &shift, given.collect::<String>());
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
            let first_uses: HashMap<&str, &[Step]> = uses.iter().rev().map(|it| (&*it.column, &*it.at)).collect();
            for column in columns {
                let at = first_uses.get(column.name()).copied();
                measures.push(self.fit_column(at, workflow, column, &time.cells, [name, file]));
            }
        }
        Some((table, measures))
    }

    /// The columns in use, under the workflow's spelling, and whichever others are complete columns of numbers.
    fn read_columns(
        &mut self,
        source: &TableFile,
        workflow: &Workflow,
        uses: &[ColumnUse],
    ) -> Result<Table, TableError> {
        let lists: Vec<String> = uses.iter().map(|used| used.column.clone() + TICKS).collect();
        let listed = lists.iter().filter_map(|list| Some((list.as_str(), source.spelling(&list[INPUTS.len()..])?)));
        let mut used: IndexMap<&str, &str> = listed.collect();
        for ColumnUse { column, at, .. } in uses {
            match source.find(&column[INPUTS.len()..]) {
                Ok(name) => _ = used.insert(column, name),
                Err(error) => self.error(at, format!("`{column}`: {error}")),
            }
        }
        let spelled = used.iter().map(|(column, spelling)| (*spelling, *column)).into_group_map();
        let need = |column: &str| {
            let fed = || fed_by(workflow, column);
            match column.ends_with(TICKS) || fed().any(|input| input.port.kind == Kind::Text) {
                true => Need::Text,
                false if fed().any(|input| !input.port.continuous) => Need::Held,
                false => Need::Finite,
            }
        };
        let is_narrow = source.names().count() <= MAX_COLUMNS_ALL_RECORDED;
        let mut wanted: Vec<(String, (&str, Need))> = Vec::new();
        for name in source.names() {
            let columns = spelled.get(name).into_iter().flatten().copied();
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
            let versions = workflow.modules.iter().map(move |module| (module, module.version(side)));
            versions.flat_map(|(module, it)| it.inputs.of_column(&name).map(move |input| (module, it, input)))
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

/// The inputs of both versions that a column feeds.
fn fed_by<'w>(workflow: &'w Workflow, column: &str) -> impl Iterator<Item = &'w Input> {
    workflow.modules.iter().flat_map(Module::versions).flat_map(move |(_, version)| version.inputs.of_column(column))
}

/// With `repeated_until`, each table starts again whenever it ends.
fn joined(workflow: &Workflow, mut tables: Vec<Table>, repeated_until: Option<Seconds>) -> Result<Table, String> {
    repeated_until.map_or(Ok(()), |stop| join::repeat(&mut tables, stop.value()))?;
    let feeds = |column: &Column, continuous: bool| {
        fed_by(workflow, column.name()).any(|input| input.port.continuous == continuous)
    };
    let table =
        join::join(&tables, |column| feeds(column, false) || column.header.kind != Kind::Real && !feeds(column, true));
    let refined = tables.iter().filter(|own| {
        own.rows() > 1 && table.time().iter().any(|at| own.time().binary_search_by(|it| it.total_cmp(at)).is_err())
    });
    match refined.flat_map(|own| &own.columns).find(|column| feeds(column, true) && feeds(column, false)) {
        Some(column) => Err(format!(
            "`{}` feeds both a continuous and a discrete input, which it cannot beside a table with other times; give \
             each a column of its own",
            column.name()
        )),
        None => Ok(table),
    }
}

fn covers(table: &Table, workflow: &Workflow, stop: Seconds, repeats: bool) -> Result<(), String> {
    let slack = crate::workflow::time::TABLE_SLACK * workflow.platform.step.value();
    match (table.time().first(), table.time().last()) {
        // A single row holds at all times.
        _ if table.rows() == 1 => Ok(()),
        (Some(first), _) if *first > workflow.start.value() + slack => Err(format!(
            "begins at {first} s, after the start time {} s; add a row, or start later, or move it with `shift`",
            workflow.start
        )),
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
