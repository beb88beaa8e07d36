//! NoDyn's reading of the replay, and the paper's tables 7 to 9.

use crate::detect::{Nodyn, PUBLISHED_LEVEL, Regression, ReplayResult};
use crate::report::chart::Matrix;
use crate::report::{Block, Cell, Section, Table, Tone};
use crate::words::{count, significant};

/// The strongest evidence that the plot tells apart, as a power of ten.
const STRONGEST: f64 = 16.0;

pub fn describe(section: &mut Section, nodyn: &Nodyn) {
    section.push(
        "The switched run is compared with its replay by the reference. On the same inputs an unchanged module gives \
         the same outputs, to the last digit.",
    );
    let mut readings = Table::new(["Module", "Reading", "Why"]);
    for (module, reading) in &nodyn.readings {
        let (badge, why) = explain(reading);
        readings.row([module.as_str().into(), badge, why.into()]);
    }
    section.push(readings);

    let regression = &nodyn.regression;
    if regression.responses.is_empty() {
        return;
    }
    let strength = |row: &Vec<f64>| row.iter().map(|p_value| (0.0 - p_value.log10()).min(STRONGEST)).collect();
    let plot = Matrix {
        rows: regression.responses.clone(),
        columns: regression.terms.clone(),
        values: regression.p_values.iter().map(strength).collect(),
        narrow: false,
    };
    let kept = |coefficient, p_value| (p_value < PUBLISHED_LEVEL).then_some(coefficient);
    section.push(Block::Folded(
        "The paper's regression".into(),
        vec![
            "Each difference is regressed on the switches, the inputs and the previous differences, with HC3 errors."
                .into(),
            plot.figure("Strength of each effect, −log₁₀ p").note("The paper's rule keeps what is above 1.").into(),
            Block::Heading("Coefficients".into()),
            table(regression, |coefficient, _| Some(coefficient)).into(),
            Block::Heading("P-values".into()),
            table(regression, |_, p_value| Some(p_value)).into(),
            Block::Heading(format!("Coefficients with a p-value below {PUBLISHED_LEVEL}")),
            table(regression, kept).into(),
        ],
    ));
}

fn explain(reading: &ReplayResult) -> (Cell, String) {
    match reading {
        ReplayResult::Same => (Cell::badge("same", Tone::Good), "It has no difference of its own.".into()),
        ReplayResult::Differs { rows, time, signal } => (
            Cell::badge("differs", Tone::Bad),
            format!("Nothing else can be the cause in {}. The first is at {time} s, in {signal}.", count(*rows, "row")),
        ),
        ReplayResult::Tested { p_value, significant: named } => (
            if *named { Cell::badge("differs", Tone::Bad) } else { Cell::badge("not found", Tone::Quiet) },
            format!("The replay is not exact, so it was tested against the switch: p = {}.", significant(*p_value, 2)),
        ),
        ReplayResult::Unclear => {
            (Cell::badge("cannot tell", Tone::Caution), "Noise or another module could be the cause.".into())
        }
    }
}

/// `shown` picks a cell's number, if any, from its coefficient and its p-value.
fn table(regression: &Regression, shown: impl Fn(f64, f64) -> Option<f64>) -> Table {
    let mut table = Table::new(["Signal"].into_iter().chain(regression.terms.iter().map(String::as_str)));
    for ((name, coefficients), p_values) in
        regression.responses.iter().zip(&regression.coefficients).zip(&regression.p_values)
    {
        let numbers = coefficients.iter().zip(p_values).map(|(&coefficient, &p_value)| shown(coefficient, p_value));
        let cells = numbers.map(|number| Cell::number(number.map_or("–".into(), |number| significant(number, 3))));
        table.row([name.as_str().into()].into_iter().chain(cells));
    }
    table
}
