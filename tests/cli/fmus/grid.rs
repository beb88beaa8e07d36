//! What Model Exchange does with declared dependencies and directional derivatives, on the FMU of `fmus/probe/grid.c`.

use std::f64::consts::PI;

use super::table;
use crate::probe::with_grid;
use crate::support::{Project, assert_close};

const OUTPUTS: [&str; 3] = ["y", "evaluations", "slope_calls"];
const PARAMETERS: [&str; 10] =
    ["rows", "columns", "coupling", "cubic", "damping", "watched", "low", "high", "single", "slope_gain"];
const COUPLING: f64 = 1e4;

/// A rod. `reach` is how many neighbours on each side a cell is declared to depend on, and 1 is right.
fn description(fmi: usize, cells: usize, reach: Option<usize>) -> String {
    // FMI 2 points at a variable by its place, from 1, and FMI 3 by its value reference.
    let key = |reference: usize| reference + usize::from(fmi == 2);
    let state = |cell: usize| 1 + OUTPUTS.len() + PARAMETERS.len() + 2 * cell;
    let mut variables = vec![("u".to_owned(), r#"causality="input""#, r#"start="1""#.to_owned())];
    variables.extend(OUTPUTS.map(|name| (name.into(), r#"causality="output""#, String::new())));
    let fixed = r#"causality="parameter" variability="fixed""#;
    variables.extend(PARAMETERS.map(|name| (name.into(), fixed, r#"start="0""#.into())));
    let mut structure = String::new();
    for cell in 0..cells {
        variables.push((format!("x{cell}"), r#"initial="exact""#, r#"start="0""#.into()));
        variables.push((format!("der(x{cell})"), "", format!(r#"derivative="{}""#, key(state(cell)))));
        let declared = reach.map_or(String::new(), |reach| {
            let near = cell.saturating_sub(reach)..cells.min(cell + reach + 1);
            let keys: Vec<_> = near.map(state).chain([0]).map(|known| key(known).to_string()).collect();
            format!(r#"dependencies="{}""#, keys.join(" "))
        });
        let start = if fmi == 2 { "Unknown index" } else { "ContinuousStateDerivative valueReference" };
        structure += &format!(r#"<{start}="{}" {declared}/>"#, key(state(cell) + 1));
    }
    let variables = variables.iter().enumerate().map(|(reference, (name, role, typed))| match fmi {
        2 => format!(
            r#"<ScalarVariable name="{name}" valueReference="{reference}" {role}><Real {typed}/></ScalarVariable>"#
        ),
        _ => format!(r#"<Float64 name="{name}" valueReference="{reference}" {role} {typed}/>"#),
    });
    let (token, plural, structure) = match fmi {
        2 => ("guid", "", format!("<Derivatives>{structure}</Derivatives>")),
        _ => ("instantiationToken", "s", structure),
    };
    format!(
        r#"<fmiModelDescription fmiVersion="{fmi}.0" modelName="grid" {token}="grid">
        <ModelExchange modelIdentifier="grid" providesDirectionalDerivative{plural}="true"/>
        <ModelVariables>{}</ModelVariables><ModelStructure>{structure}</ModelStructure></fmiModelDescription>"#,
        variables.collect::<String>()
    )
}

/// Heats the rod, holds its fifth cell against the sum of its modes, and gives the FMU's two counts of calls.
fn calls(fmi: usize, cells: usize, reach: Option<usize>, parameters: &str, tolerance: f64) -> [f64; 2] {
    let project = Project::new();
    project.write("m.fmu", with_grid(&description(fmi, cells, reach)));
    let parameters = format!("u: 1, rows: 1, columns: {cells}, coupling: {COUPLING}, watched: 4, {parameters}");
    let module = format!("fmu: m.fmu, solver: {{method: stiff, tolerance: {tolerance}}}, parameters: {{{parameters}}}");
    project.write("w.yaml", format!("time: {{stop: 0.5, step: 0.1}}\nmodules:\n  m: {{{module}}}\n"));
    let table = table(&project, "");
    for (time, y) in table["time"].iter().zip(&table["m.y"]) {
        let mode = |number: usize| {
            let angle = PI * number as f64 / (cells + 1) as f64;
            let decay = 4.0 * (angle / 2.0).sin().powi(2);
            -2.0 / (cells + 1) as f64 * angle.sin() * (5.0 * angle).sin() * (-COUPLING * decay * time).exp_m1() / decay
        };
        assert!((y - (1..=cells).map(mode).sum::<f64>()).abs() < 2.0 * tolerance, "{y} at {time} s");
    }
    ["m.evaluations", "m.slope_calls"].map(|count| table[count][5])
}

#[test]
fn declared_dependencies_save_an_evaluation_for_each_state_and_wrong_ones_only_cost_some() {
    for fmi in [2, 3] {
        let [right, none, too_few] = [Some(1), None, Some(0)].map(|reach| calls(fmi, 300, reach, "", 1e-5)[0]);
        assert_close(none - right, 300.0, 0.1);
        assert!(right < 500.0 && too_few < 4.0 * none, "{right}, {none} and {too_few}");
    }
}

#[test]
fn directional_derivatives_serve_where_differences_fail_and_wrong_ones_only_cost_evaluations() {
    for fmi in [2, 3] {
        let [right, refused, too_large] =
            [1.0, 0.0, 1e9].map(|gain| calls(fmi, 20, Some(1), &format!("single: 1, slope_gain: {gain}"), 1e-4));
        // In single precision, the usual differences are noise. Without a right answer, coarser ones are taken.
        assert!(right[1] > 0.0 && right[0] < too_large[0] && too_large[0] < 2.0 * right[0], "{right:?}, {too_large:?}");
        assert_eq!(refused[1], 1.0);
    }
}
