//! A hot-water process, unlike the vehicle in every way that might matter to a detector: Jacobi coupling, slow states,
//! square roots, a valve with a dead band and a hidden state in the heater.

use adioss::internals::table::Column;

use super::Plant;
use super::models::{Model, Role, Values, Variable};

const fn variable(role: Role, name: &'static str, start: f64) -> Variable {
    Variable { role, name, unit: "", start, summary: "" }
}

const fn input(name: &'static str) -> Variable {
    variable(Role::Input, name, 0.0)
}

const fn output(name: &'static str, start: f64) -> Variable {
    variable(Role::Output, name, start)
}

const fn model(name: &'static str, variables: &'static [Variable], step: fn(&mut Values, f64)) -> Model {
    Model { name, fmi: 3, summary: "", variables, initialize: |_| {}, step }
}

const CONTROL: Model = model(
    "control",
    &[input("level"), input("temp"), output("pump", 0.5), output("heat", 0.5), variable(Role::Local, "sum", 0.5)],
    |[level, temp, pump, heat, sum, ..], dt| {
        *sum = (*sum + 0.02 * (1.5 - *level) * dt).clamp(0.0, 1.0);
        *pump = (*sum + 0.8 * (1.5 - *level)).clamp(0.0, 1.0);
        *heat = (0.5 + 0.06 * (60.0 - *temp)).clamp(0.0, 1.0);
    },
);

const PUMP: Model = model(
    "pump",
    &[
        input("command"),
        input("level"),
        output("flow", 0.03),
        output("power", 0.0),
        variable(Role::Tunable, "head", 14.0),
    ],
    |[command, level, flow, power, head, ..], dt| {
        let lift = (*head * *command * *command - *level).max(0.0);
        *flow += (0.02 * lift.sqrt() - *flow) * dt / 3.0;
        *power = 9.81 * *flow * *level / 0.7 + 0.4 * command.powi(3);
    },
);

const HEATER: Model = model(
    "heater",
    &[
        input("command"),
        input("flow"),
        output("outlet", 60.0),
        output("fuel", 0.0),
        variable(Role::Tunable, "transfer", 0.05),
        variable(Role::Local, "wall", 90.0),
    ],
    |[command, flow, outlet, fuel, transfer, wall, ..], dt| {
        let effectiveness = 1.0 - (-*transfer / flow.max(1e-3).powf(0.8)).exp();
        *outlet = 15.0 + effectiveness * (*wall - 15.0);
        *wall += (3.2 * *command - *flow * (*outlet - 15.0) - 0.003 * (*wall - 15.0)) * dt;
        *fuel += *command * dt;
    },
);

const TANK: Model = model(
    "tank",
    &[
        input("inflow"),
        input("inlet"),
        input("outflow"),
        output("level", 1.5),
        output("temp", 60.0),
        variable(Role::Tunable, "loss", 0.002),
    ],
    |[inflow, inlet, outflow, level, temp, loss, ..], dt| {
        *temp += (*inflow * (*inlet - *temp) / level.max(0.1) - *loss * (*temp - 20.0)) * dt;
        *level = (*level + (*inflow - *outflow) * dt).max(0.0);
    },
);

const VALVE: Model = model(
    "valve",
    &[
        input("demand"),
        input("level"),
        input("temp"),
        output("flow", 0.03),
        output("delivered", 0.0),
        variable(Role::Tunable, "area", 0.045),
        variable(Role::Local, "opening", 0.5),
    ],
    |[demand, level, temp, flow, delivered, area, opening, ..], dt| {
        *opening = opening.clamp(*demand - 0.03, *demand + 0.03);
        *flow = *area * *opening * level.sqrt();
        *delivered += *flow * (*temp - 15.0) * dt;
    },
);

impl Plant {
    pub fn process() -> Self {
        let demand = |row: u32| {
            let time = 0.5 * f64::from(row);
            let shift = if (time / 173.0).sin() > 0.3 { 0.15 } else { -0.05 };
            0.5 + shift + 0.2 * (time / 41.0).sin() + 0.1 * (time / 9.7).sin()
        };
        Self {
            name: "process",
            models: &[CONTROL, PUMP, HEATER, TANK, VALVE],
            connections: &[
                ("tank.level", "control", "level"),
                ("tank.temp", "control", "temp"),
                ("control.pump", "pump", "command"),
                ("tank.level", "pump", "level"),
                ("control.heat", "heater", "command"),
                ("pump.flow", "heater", "flow"),
                ("pump.flow", "tank", "inflow"),
                ("heater.outlet", "tank", "inlet"),
                ("valve.flow", "tank", "outflow"),
                ("inputs.demand", "valve", "demand"),
                ("tank.level", "valve", "level"),
                ("tank.temp", "valve", "temp"),
            ],
            suspects: [("pump", "head"), ("heater", "transfer"), ("tank", "loss"), ("valve", "area")],
            observed: &["heater.fuel", "valve.delivered"],
            gauss_seidel: false,
            step: 0.5,
            imposed: Column::real("inputs.demand", (0..=4000).map(demand).collect()),
        }
    }
}
