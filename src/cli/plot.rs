//! The curves that a gate shows on request, whether it passes or not.

use itertools::Itertools;

use super::exit::Stop;
use super::flags::{Columns, columns};
use crate::compare::Pair;
use crate::compare::scan::{self, Plot};
use crate::error::StudyError;
use crate::report::Report;
use crate::report::run::curves;
use crate::words;

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Output")]
pub struct PlotFlag {
    /// Draws these signals of W0 and W1 in report.html, even if they hold; `*` stands for any text. Can be repeated
    #[arg(long, value_name = "PATTERN", value_parser = columns)]
    plot: Vec<Columns>,
}

impl PlotFlag {
    /// A pattern that names nothing gives only a warning, so that it never hides the gate's answer.
    pub fn add_to(&self, mut report: Report, pairs: &[Pair]) -> Result<Report, Stop> {
        let patterns = self.plot.concat();
        let plain = pairs.iter().filter(|pair| !patterns.is_empty() && pair.updated.members.is_empty());
        let headers = |pair: &Pair| [pair.reference.run.headers(), pair.updated.run.headers().split_off(1)].concat();
        let drawn = plain.clone().map(|it| (vec![&it.reference, &it.updated], scan::columns(&headers(it), &patterns)));
        let plot = Plot::of(&drawn.collect_vec()).map_err(StudyError::from)?;
        let known = plain.flat_map(|pair| scan::columns(&headers(pair), &["*".into()])).unique().collect_vec();
        let unmatched = patterns.iter().filter(|pattern| !known.iter().any(|name| words::matches(pattern, name)));
        for pattern in unmatched.filter(|_| !known.is_empty()) {
            let hint = words::suggest(pattern, known.iter().map(String::as_str));
            report.warn(format!("--plot `{pattern}` matches no recorded signal of numbers; {hint}"));
        }
        report.add_section(curves::section("Chosen curves", &plot, true));
        Ok(report)
    }
}
