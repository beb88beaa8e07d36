//! A nonlinear ring of any number of modules, for tables that are wide or long.

use adioss::internals::detect::{Connection, Wiring};
use adioss::internals::schedule::{Schedule, Settings};
use adioss::internals::table::{Column, TIME, Table};

use super::case::{Recording, switch_columns};

pub struct Ring {
    pub modules: Vec<String>,
    /// Each module is a chain of this many lags, and its first one feeds the next module.
    pub outputs: usize,
    pub steps: usize,
}

impl Ring {
    pub fn new(modules: usize, outputs: usize, steps: usize) -> Self {
        Self { modules: (0..modules).map(|module| format!("m{module:02}")).collect(), outputs, steps }
    }

    pub fn wiring(&self) -> Wiring {
        let sources = self.modules.iter().cycle().skip(self.modules.len() - 1);
        let inputs = |(module, source): (&String, &String)| {
            let sources = ["inputs.drive".to_owned(), format!("{source}.x0")];
            sources.map(|source| Connection { source, module: module.clone(), same_row: false })
        };
        Wiring { connections: self.modules.iter().zip(sources).flat_map(inputs).collect(), observed: Vec::new() }
    }

    /// The `faulty` modules have 5 % more gain. The replay is one step at a time.
    pub fn record(&self, settings: &Settings, faulty: &[usize]) -> Recording {
        let schedule = Schedule::draw(settings, &self.modules, self.steps).unwrap();
        let start = self.blank();
        let (mut reference, mut switched, mut replay) = (start.clone(), start.clone(), start);
        for row in 1..=self.steps {
            for module in 0..self.modules.len() {
                let gain = if faulty.contains(&module) && schedule.at_row(row)[module] { 1.05 } else { 1.0 };
                for output in 0..self.outputs {
                    let column = self.column(module, output);
                    reference.columns[column].cells[row] = self.next(&reference, row - 1, module, output, 1.0);
                    replay.columns[column].cells[row] = self.next(&switched, row - 1, module, output, 1.0);
                    switched.columns[column].cells[row] = self.next(&switched, row - 1, module, output, gain);
                }
            }
        }
        switched.columns.extend(switch_columns(&schedule, self.steps + 1));
        let truth = faulty.iter().map(|&module| self.modules[module].clone()).collect();
        Recording { reference, switched, replay, truth }
    }

    fn column(&self, module: usize, output: usize) -> usize {
        2 + module * self.outputs + output
    }

    fn next(&self, table: &Table, row: usize, module: usize, output: usize, gain: f64) -> f64 {
        let value = |column: usize| table.columns[column].cells[row];
        let own = self.column(module, output);
        let upstream = self.column((module + self.modules.len() - 1) % self.modules.len(), 0);
        let source = value(if output == 0 { upstream } else { own - 1 });
        let push = (0.6 * source + (1.0 + 0.11 * own as f64) * value(1)).sin();
        value(own) + (0.1 + 0.02 * (own % 11) as f64) * (gain * push - value(own))
    }

    fn blank(&self) -> Table {
        let rows = || (0..=self.steps).map(|row| row as f64);
        let drive = rows().map(|row| (row / 7.3).sin() + (row / 53.0).sin() + 0.5 * (row / 2.9).sin());
        let mut columns = vec![Column::real(TIME, rows().collect()), Column::real("inputs.drive", drive.collect())];
        for module in &self.modules {
            let output = |output| Column::real(format!("{module}.x{output}"), vec![0.0; self.steps + 1]);
            columns.extend((0..self.outputs).map(output));
        }
        Table { columns, ..Table::default() }
    }
}
