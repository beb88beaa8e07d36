//! Plants that are stepped in memory, so that thousands of switched runs take seconds.

#[allow(dead_code, reason = "the ball and the descriptions are of no use here")]
#[path = "../../../fmus/examples/models.rs"]
mod models;
#[path = "process.rs"]
mod process;

use std::path::Path;

use adioss::internals::detect::{Connection, Wiring};
use adioss::internals::engine::ReplayKind;
use adioss::internals::schedule::Schedule;
use adioss::internals::table::{self, Column, Table};
use models::{Model, Role, Values};

use super::case::switch_columns;

/// Each suspect's one parameter is raised by its own share, which is 0 for an innocent one.
pub type Faults = [f64; 4];

pub struct Plant {
    pub name: &'static str,
    models: &'static [Model],
    /// The source column, and the module and input that it feeds.
    connections: &'static [(&'static str, &'static str, &'static str)],
    /// The modules that are switched, each with the parameter that its fault raises.
    suspects: [(&'static str, &'static str); 4],
    observed: &'static [&'static str],
    gauss_seidel: bool,
    step: f64,
    /// The one imposed variable.
    imposed: Column,
}

/// Where a value is kept: a module and a variable, by position.
type Place = (usize, usize);

/// A plant's connections by position. A source of None is the imposed variable.
struct Links(Vec<Vec<(Option<Place>, usize)>>);

impl Plant {
    /// The example vehicle on the US06 cycle.
    pub fn vehicle() -> Self {
        let cycle = table::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("workflows/cycles/us06.csv")).unwrap();
        let speed = &cycle.columns[1].cells;
        let at = |row: usize| speed[row / 10] + (speed[row / 10 + 1] - speed[row / 10]) * (row % 10) as f64 / 10.0;
        Self {
            name: "vehicle",
            models: &models::MODELS[..5],
            connections: &[
                ("inputs.speed", "driver", "setpoint"),
                ("glider.speed", "driver", "speed"),
                ("driver.accel", "motor", "accel"),
                ("driver.brake", "motor", "brake"),
                ("driveline.motor_speed", "motor", "motor_speed"),
                ("battery.voltage", "motor", "voltage"),
                ("motor.power_input", "battery", "demand"),
                ("motor.net_torque", "driveline", "net_torque"),
                ("motor.friction_brake", "driveline", "friction_brake"),
                ("glider.speed", "driveline", "speed"),
                ("driveline.net_tractive_force", "glider", "net_tractive_force"),
            ],
            suspects: [
                ("motor", "max_torque"),
                ("battery", "resistance"),
                ("driveline", "gear_ratio"),
                ("glider", "rolling_resistance"),
            ],
            observed: &["battery.energy", "battery.soc", "battery.temp"],
            gauss_seidel: true,
            step: 0.1,
            imposed: Column::real("inputs.speed", (0..=5960).map(at).collect()),
        }
    }

    pub fn steps(&self) -> usize {
        self.imposed.cells.len() - 1
    }

    pub fn suspects(&self) -> Vec<String> {
        self.suspects.iter().map(|(module, _)| (*module).to_owned()).collect()
    }

    pub fn wiring(&self) -> Wiring {
        let connection = |&(source, module, _): &(&str, &str, &str)| Connection {
            source: source.into(),
            module: module.into(),
            same_row: self.gauss_seidel && self.source(source).is_some_and(|(from, _)| from < self.module(module)),
        };
        let observed = self.observed.iter().map(|&name| name.into()).collect();
        Wiring { connections: self.connections.iter().map(connection).collect(), observed }
    }

    pub fn reference(&self) -> Table {
        let (links, mut state) = (self.links(), self.start([0.0; 4]));
        let mut rows = vec![state.clone()];
        for step in 0..self.steps() {
            self.advance(&links, step, &mut state, |_, _| {});
            rows.push(state.clone());
        }
        self.table(&rows, None)
    }

    /// The switched run and its replay: one instance of each module with a one-step replay, or twins.
    pub fn switched(&self, schedule: &Schedule, faults: Faults, replay: ReplayKind) -> (Table, Table) {
        let links = self.links();
        let places = self.suspects.map(|(module, parameter)| self.place(module, parameter));
        let versions = [self.start([0.0; 4]), self.start(faults)];
        let (mut state, mut twins) = (versions[0].clone(), versions.clone());
        let (mut rows, mut replayed) = (vec![state.clone()], vec![state.clone()]);
        for step in 0..self.steps() {
            let mut version = vec![0; self.models.len()];
            places.iter().zip(schedule.at_row(step + 1)).for_each(|(place, &on)| version[place.0] = usize::from(on));
            if replay == ReplayKind::OneStep {
                twins[0].clone_from(&state);
                for &(module, parameter) in &places {
                    twins[0][module][parameter] = versions[0][module][parameter];
                    state[module][parameter] = versions[version[module]][module][parameter];
                }
                self.advance(&links, step, &mut twins[0], |_, _| {});
                self.advance(&links, step, &mut state, |_, _| {});
            } else {
                self.advance(&links, step, &mut state, |module, values| {
                    for twin in &mut twins {
                        links.0[module].iter().for_each(|&(_, input)| twin[module][input] = values[input]);
                        (self.models[module].step)(&mut twin[module], self.step);
                    }
                    *values = twins[version[module]][module];
                });
            }
            rows.push(state.clone());
            replayed.push(twins[0].clone());
        }
        (self.table(&rows, Some(schedule)), self.table(&replayed, Some(schedule)))
    }

    /// One step of every module. `after` may replace what a module gave.
    fn advance(&self, links: &Links, step: usize, state: &mut [Values], mut after: impl FnMut(usize, &mut Values)) {
        let before = state.to_vec();
        for (module, model) in self.models.iter().enumerate() {
            for &(source, input) in &links.0[module] {
                state[module][input] = match source {
                    Some((from, output)) if self.gauss_seidel => state[from][output],
                    Some((from, output)) => before[from][output],
                    None => self.imposed.cells[step],
                };
            }
            (model.step)(&mut state[module], self.step);
            after(module, &mut state[module]);
        }
    }

    fn start(&self, faults: Faults) -> Vec<Values> {
        let start = |model: &Model| {
            let mut values = Values::default();
            values.iter_mut().zip(model.variables).for_each(|(value, variable)| *value = variable.start);
            (model.initialize)(&mut values);
            values
        };
        let mut state: Vec<Values> = self.models.iter().map(start).collect();
        for ((module, parameter), fault) in self.suspects.into_iter().zip(faults) {
            let (module, parameter) = self.place(module, parameter);
            state[module][parameter] *= 1.0 + fault;
        }
        state
    }

    fn table(&self, rows: &[Vec<Values>], schedule: Option<&Schedule>) -> Table {
        let time = Column::real(table::TIME, (0..rows.len()).map(|row| row as f64 * self.step).collect());
        let mut columns = vec![time, self.imposed.clone()];
        for (module, model) in self.models.iter().enumerate() {
            for (index, output) in model.variables.iter().enumerate().filter(|(_, v)| v.role == Role::Output) {
                let cells = rows.iter().map(|row| row[module][index]).collect();
                columns.push(Column::real(format!("{}.{}", model.name, output.name), cells));
            }
        }
        columns.extend(schedule.into_iter().flat_map(|schedule| switch_columns(schedule, rows.len())));
        Table { columns, ..Table::default() }
    }

    fn links(&self) -> Links {
        let mut links = vec![Vec::new(); self.models.len()];
        for &(source, module, input) in self.connections {
            let (module, input) = self.place(module, input);
            links[module].push((self.source(source), input));
        }
        Links(links)
    }

    fn module(&self, name: &str) -> usize {
        self.models.iter().position(|model| model.name == name).unwrap()
    }

    fn place(&self, module: &str, variable: &str) -> Place {
        let module = self.module(module);
        (module, self.models[module].variables.iter().position(|known| known.name == variable).unwrap())
    }

    fn source(&self, column: &str) -> Option<Place> {
        let (module, output) = column.split_once('.').filter(|(module, _)| *module != "inputs")?;
        Some(self.place(module, output))
    }
}
