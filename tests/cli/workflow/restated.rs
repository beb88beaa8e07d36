//! Restating any signal, map, parameter or column in another unit leaves every physical result as it was.

use std::f64::consts::TAU;

use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::probe::Probe;
use crate::support::{Project, assert_close};

/// A name, and the factor and the offset that lead from it to the first of its list.
type Unit = (&'static str, f64, f64);

const SPEED: [Unit; 3] = [("rad/s", 1.0, 0.0), ("rpm", TAU / 60.0, 0.0), ("deg/s", TAU / 360.0, 0.0)];
const TORQUE: [Unit; 3] = [("N.m", 1.0, 0.0), ("kN.m", 1e3, 0.0), ("lbf.ft", 1.355_817_948_331_400_4, 0.0)];
const POWER: [Unit; 3] = [("W", 1.0, 0.0), ("kW", 1e3, 0.0), ("PS", 735.498_75, 0.0)];
const ENERGY: [Unit; 3] = [("J", 1.0, 0.0), ("Wh", 3600.0, 0.0), ("kJ", 1e3, 0.0)];
const TEMPERATURE: [Unit; 3] = [("degC", 1.0, 0.0), ("K", 1.0, -273.15), ("degF", 5.0 / 9.0, -160.0 / 9.0)];

/// The shaft gives 100 rad/s times 60 N.m, and the map loses 200 W there. Their sum passes 28 kJ in the fifth second.
const EXPECTED: [(&str, f64); 8] = [
    ("demand", 6.2),
    ("energy", 6.2 * 5.0),
    ("integrated", 6200.0 * 5.0 / 3600.0),
    ("slope", 6200.0),
    ("efficiency", 100.0 * 6000.0 / 6200.0),
    ("reserve", 0.0),
    ("rise", 30.0),
    ("end", 5.0),
];

fn stated(value: f64, (_, factor, offset): Unit) -> f64 {
    (value - offset) / factor
}

fn write(project: &Project, random: &mut ChaCha8Rng) {
    let mut pick = |units: [Unit; 3]| *units.choose(random).unwrap();
    let [speed, axis] = [pick(SPEED), pick(SPEED)];
    let [torque, given, across] = [pick(TORQUE), pick(TORQUE), pick(TORQUE)];
    let [loss, taken, energy, goal] = [pick(POWER), pick(POWER), pick(ENERGY), pick(ENERGY)];
    let [hot, cold] = [pick(TEMPERATURE), pick(TEMPERATURE)];
    let table =
        format!("time,speed [{}],air [{}]\n0,{},{}\n", speed.0, cold.0, stated(100.0, speed), stated(20.0, cold));
    project.write("in.csv", table);
    project.write("load.csv", format!("name,value,unit\noffset,{},{}\n", stated(60.0, given), given.0));
    project.write("load.fmu", Probe::gain().inputs(0).unit("offset", torque.0).unit("y", torque.0).bytes());
    let meter = Probe::integrator().unit("u", taken.0).unit("y", energy.0).start("gain", taken.1 / energy.1);
    project.write("meter.fmu", meter.bytes());
    let row = |at: f64, cells: [f64; 2]| {
        format!("{:e},{:e},{:e}\n", stated(at, axis), stated(cells[0], loss), stated(cells[1], loss))
    };
    let top = format!("loss [{}]\nspeed [{}] \\ torque [{}],0,{:e}\n", loss.0, axis.0, across.0, stated(120.0, across));
    project.write("map.csv", top + &row(0.0, [0.0, 100.0]) + &row(200.0, [300.0, 400.0]));
    let mut modules = [
        "load: {fmu: load.fmu, parameters: load.csv}".to_owned(),
        "meter: {fmu: meter.fmu}".into(),
        "losses: {map: map.csv, inputs: [speed, torque], output: loss}".into(),
        format!("shaft: {{formulas: {{power: speed * torque}}, units: {{speed: {}}}}}", pick(SPEED).0),
        "bus: {formulas: {demand: loss + shaft}}".into(),
        format!("goal: {{formulas: {{e: '{}'}}, units: {{e: {}}}}}", stated(28_000.0, goal), goal.0),
        format!("oil: {{formulas: {{t: '{}'}}, units: {{t: {}}}}}", stated(50.0, hot), hot.0),
    ];
    modules.shuffle(random);
    let rest = "connections: [inputs.speed -> losses.speed, inputs.speed -> shaft.speed, load.y -> losses.torque,
  load.y -> shaft.torque, shaft.power -> bus.shaft, losses.loss -> bus.loss, bus.demand -> meter.u]
scenarios: {s: {inputs: in.csv, until: meter.y > goal.e}}
kpis:
  demand: {value: final(bus.demand), unit: kW}
  energy: {value: final(meter.y), unit: kJ}
  integrated: {value: integral(inputs.speed * load.y) + integral(losses.loss), unit: Wh}
  slope: {value: max(der(meter.y)), unit: W}
  efficiency: {value: mean(shaft.power) / demand, unit: '%'}
  reserve: {value: energy - integral(bus.demand), unit: kJ}
  rise: {value: max(oil.t - inputs.air), where: meter.y < goal.e, unit: K}
  end: {value: final(time)}";
    project.write("w.yaml", format!("time: {{stop: 9, step: 1}}\nmodules:\n  {}\n{rest}", modules.join("\n  ")));
}

#[test]
fn no_result_depends_on_the_units_or_on_the_order_of_the_modules() {
    for seed in 0..24 {
        let project = Project::new();
        write(&project, &mut ChaCha8Rng::seed_from_u64(seed));
        let report = project.adioss("run w.yaml --json").exits(0).json();
        for (index, (name, expected)) in EXPECTED.into_iter().enumerate() {
            assert_eq!(report["kpis"][index]["name"], name);
            assert_close(report["kpis"][index]["value"].as_f64().unwrap(), expected, 1e-9);
        }
    }
}
