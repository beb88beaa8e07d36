//! Reads a map from a matrix that is laid out as in Modelica's `CombiTable1D` and `CombiTable2D`.

use itertools::Itertools;

use super::map::{Axis, Map};
use crate::table::{Matrix, folded};

/// The name of the matrix that `output` means, which may be one column such as `limits[2]`.
pub fn matrix_name(output: &str) -> &str {
    output.strip_suffix(']').and_then(|output| output.rsplit_once('[')).map_or(output, |(matrix, _)| matrix)
}

/// The first input runs down the first column, and a second along the first row. Fails with the cause and the remedy.
pub fn map(matrix: &Matrix, inputs: &[String], output: Option<&str>) -> Result<Map, String> {
    let name = &matrix.name;
    let map = match inputs {
        [down] => curves(matrix, down, output)?,
        [down, across] if matrix.rows.len() > 1 => grid(matrix, [down, across], output)?,
        _ => {
            let count = inputs.len();
            return Err(format!(
                "`{name}` cannot hold a map of {count} inputs; save that as CSV, with a row for each point"
            ));
        }
    };
    if let Some(axis) = map.inputs.iter().chain(&map.outputs).find(|axis| axis.values.iter().any(|it| !it.is_finite()))
    {
        return Err(format!("`{name}` has a value for `{}` that is no finite number; fill it in", axis.name));
    }
    for (axis, side) in map.inputs.iter().zip(["column", "row"]) {
        if let Some((before, after)) = axis.values.iter().tuple_windows().find(|(before, after)| before >= after) {
            return Err(format!(
                "the first {side} of `{name}` is taken for `{}`, and has {after} after {before}; its values must rise",
                axis.name
            ));
        }
    }
    Ok(map)
}

fn axis<'a>(name: &str, values: impl IntoIterator<Item = &'a f64>) -> Axis {
    // Adding 0 turns -0 into 0.
    Axis { name: name.into(), unit: None, values: values.into_iter().map(|value| value + 0.0).collect() }
}

fn curves(Matrix { name, rows, .. }: &Matrix, input: &str, output: Option<&str>) -> Result<Map, String> {
    let (width, column) = (rows[0].len(), |title: &str, at: usize| axis(title, rows.iter().map(|row| &row[at])));
    let mut outputs = (1..width).map(|at| column(&format!("{name}[{}]", at + 1), at)).collect_vec();
    match output.unwrap_or(name) {
        title if width == 2 && matrix_name(title) == title => outputs[0].name = title.into(),
        title => outputs.retain(|own| title == name || title == own.name),
    }
    if outputs.is_empty() {
        return Err(format!("its outputs are `{name}[2]` to `{name}[{width}]`; correct or remove `output`"));
    }
    Ok(Map { inputs: vec![column(input, 0)], outputs })
}

fn grid(
    Matrix { name, rows, comments }: &Matrix,
    [down, across]: [&str; 2],
    output: Option<&str>,
) -> Result<Map, String> {
    let says =
        |side: &str, input: &str| folded(comments).replace(':', "").contains(&format!("{side}{}", folded(input)));
    if says("rows", across) && says("columns", down) {
        return Err(format!("its comment has `{across}` in the rows of `{name}`; write `inputs: [{across}, {down}]`"));
    }
    Ok(Map {
        inputs: vec![axis(down, rows[1..].iter().map(|row| &row[0])), axis(across, &rows[0][1..])],
        outputs: vec![axis(output.unwrap_or(name), rows[1..].iter().flat_map(|row| &row[1..]))],
    })
}
