//! MixED-DMD's ranking, matrices and predictions, its embedding, and DMDc: the paper's tables 2 to 6.

use super::p_values::calibration;
use crate::detect::{Candidate, Dmdc, Embedding, Finding, MixedDmd, Prediction, Transition};
use crate::report::chart::{Bar, Bars, Ink, Lines, Matrix, Series};
use crate::report::{Block, Cell, Section, Table};
use crate::words::{count, list, significant, some_of};

/// The most names in one cell or sentence.
pub const MOST_NAMES: usize = 8;
/// The rest of the ranking is in the JSON report.
const MOST_SUBSETS: usize = 15;
/// The variables that a model gives worst are plotted, this many of them.
const MOST_PLOTTED: usize = 4;
/// A larger matrix cannot be read on a page.
const LARGEST_MATRIX: usize = 32;

pub fn describe(section: &mut Section, finding: &Finding, dmd: &MixedDmd) {
    section.push(format!(
        "A linear model predicts each row of {} from the one before. A module whose versions differ needs a \
         correction to that model while it is updated.",
        count(dmd.signals.len(), "signal")
    ));
    section.push(calibration(finding));
    section.push(Block::Folded("The paper's ranking of subsets".into(), ranking(dmd)));
    let matrices = dmd.matrices.iter().map(|transition| match transition.modules.as_slice() {
        [] => matrix(transition, "The reference's matrix"),
        modules => matrix(transition, &format!("Added while {} updated", are(modules))),
    });
    let best = matrices.chain(quality(&dmd.predictions, "predicted")).collect();
    section.push(Block::Folded("The best subset's model".into(), best));
    if let Some(found) = &dmd.embedding {
        section.push(Block::Folded(format!("The embedding, of size {}", found.size), embedding(found)));
    }
    section.push(Block::Folded("How linear the reference is (DMDc)".into(), reference(&dmd.dmdc)));
}

fn are(modules: &[String]) -> String {
    format!("{} {}", list(modules), if modules.len() == 1 { "is" } else { "are" })
}

fn percent_bar(name: String, part: f64) -> (String, Vec<Bar>) {
    (name, vec![Bar { label: format!("{} %", significant(100.0 * part, 2)), ..Bar::new(100.0 * part, Ink::Blue) }])
}

fn ranking(dmd: &MixedDmd) -> Vec<Block> {
    let shown = || dmd.ranking.iter().take(MOST_SUBSETS);
    let best = shown().map(|candidate| candidate.score).fold(f64::INFINITY, f64::min);
    let bar = |candidate: &Candidate| percent_bar(candidate.modules.join(", "), candidate.score / best - 1.0);
    let bars = Bars { x_label: "score above the best [%]".into(), rows: shown().map(bar).collect(), ..Bars::default() };
    let mut table = Table::new(["Modules", "Residual", "Size of A", "Size of corrections", "Score", "Spectral radii"]);
    for candidate in shown() {
        let numbers = [candidate.residual, candidate.reference_size, candidate.correction_size, candidate.score];
        let radii: Vec<String> = candidate.spectral_radii.iter().map(|radius| format!("{radius:.3}")).collect();
        let numbers = numbers.map(|number| Cell::number(significant(number, 6)));
        table.row([candidate.modules.join(", ").into()].into_iter().chain(numbers).chain([radii.join(", ").into()]));
    }
    let figure = bars.figure("Subsets, best first").note("Some subset always wins, even when no module has changed.");
    let radii = "The spectral radii are those with none of the modules updated, with each alone, and with all.";
    let redundant =
        format!("Left out, since the others nearly determine them: {}.", some_of(&dmd.redundant, MOST_NAMES));
    let redundant = (!dmd.redundant.is_empty()).then(|| redundant.into());
    [figure.into(), table.into(), radii.into()].into_iter().chain(redundant).collect()
}

fn matrix(transition: &Transition, title: &str) -> Block {
    let Transition { rows, columns, values, .. } = transition;
    if rows.len() > LARGEST_MATRIX {
        return format!("{title}: too large to show, and in report.json.").into();
    }
    let plot =
        Matrix { rows: rows.clone(), columns: columns.clone(), values: values.clone(), narrow: columns.len() <= 6 };
    plot.figure(title).note("A row is a standardised variable's next value, as a sum over the columns.").into()
}

/// How much of each variable a model misses, and the worst ones over time and against the truth.
fn quality(predictions: &[Prediction], modelled: &str) -> Vec<Block> {
    let mut worst: Vec<&Prediction> = predictions.iter().collect();
    worst.sort_by(|a, b| a.r_squared.total_cmp(&b.r_squared));
    let bar = |prediction: &&Prediction| percent_bar(prediction.name.clone(), 1.0 - prediction.r_squared);
    let rows = worst.iter().take(LARGEST_MATRIX).map(bar).collect();
    let bars = Bars { x_label: format!("variance not {modelled} [%]"), rows, ..Bars::default() };
    let mut blocks = vec![bars.figure("What the model misses").into()];
    for Prediction { name, points, .. } in worst.into_iter().take(MOST_PLOTTED) {
        let [time, actual, given] = [0, 1, 2].map(|part| Vec::from_iter(points.iter().map(|point| point[part])));
        let ends = [f64::min, f64::max].map(|pick| actual.iter().copied().reduce(pick).unwrap_or_default());
        let curves =
            vec![Series::line("true", Ink::Blue, &time, &actual), Series::dashed(modelled, Ink::Orange, &time, &given)];
        let cloud = vec![
            Series::dashed("exact", Ink::Grey, &ends, &ends),
            Series::dots(modelled, Ink::Orange, &actual, &given),
        ];
        blocks.push(Lines::new("time [s]", name, curves).narrow().figure(format!("{name} over time")).into());
        blocks.push(
            Lines::new("true", modelled, cloud).narrow().figure(format!("{name}, {modelled} against true")).into(),
        );
    }
    blocks
}

fn embedding(embedding: &Embedding) -> Vec<Block> {
    let rows = embedding.errors.iter().map(|&(size, error)| percent_bar(count(size, "variable"), error)).collect();
    let sizes = Bars { x_label: "variance lost on held-out rows [%]".into(), rows, ..Bars::default() };
    let sizes = sizes.figure("The autoencoder's error by its size").into();
    [sizes].into_iter().chain(quality(&embedding.reconstructions, "reconstructed")).collect()
}

fn reference(dmdc: &Dmdc) -> Vec<Block> {
    let stability = match dmdc.spectral_radius {
        Some(radius) => {
            format!(" The spectral radius of A is {radius:.4}; above 1, its errors grow from step to step.")
        }
        None => String::new(),
    };
    let signals = count(dmdc.a.rows.len(), "signal");
    let text = format!("x[k+1] = A x[k] + B u[k] is fitted to the reference, on the {signals} that are not redundant.");
    let control = (!dmdc.b.columns.is_empty()).then(|| matrix(&dmdc.b, "B, the effect of the inputs"));
    let blocks = [(text + &stability).into(), matrix(&dmdc.a, "A, the dynamics")].into_iter().chain(control);
    blocks.chain(quality(&dmdc.predictions, "predicted")).collect()
}
