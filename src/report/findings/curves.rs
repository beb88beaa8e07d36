//! The reference and updated curves, with their difference.

use indexmap::IndexMap;

use super::colours::Colours;
use super::kpis;
use super::ranking::{self, Ranking};
use super::rows::TubeRow;
use crate::compare::PlottedSignal;
use crate::escape::shell_word;
use crate::report::chart::{Figure, Ink, Lines, Panel, Series};
use crate::report::wording::{differ, in_scenario, labelled};
use crate::report::{Block, Section};
use crate::table::owner;
use crate::words::{significant, some_of};

/// Curves beyond these are folded away.
const MOST_OPEN: usize = 3;
/// The page has to fit in an email. A point takes 16 bytes.
const MOST_DRAWN: usize = 30;
const MOST_POINTS: usize = 100_000;

/// A page's curves, those of the worst scenario first.
pub struct Curves<'a> {
    ranking: &'a Ranking<'a>,
    drawn: Vec<&'a PlottedSignal>,
    left_out: Vec<&'a PlottedSignal>,
    same: Vec<&'a PlottedSignal>,
}

impl<'a> Curves<'a> {
    pub fn choose(curves: &'a [PlottedSignal], ranking: &'a Ranking<'a>) -> Self {
        let differs = |curve: &&PlottedSignal| {
            curve.difference.value.iter().any(|gap| *gap != 0.0) || unequal_ends(curve).is_some()
        };
        let (mut drawn, same): (Vec<_>, Vec<_>) = curves.iter().partition(differs);
        drawn.sort_by_cached_key(|curve| {
            (ranking.place(&curve.scenario), tube(curve, ranking).is_none_or(|tube| tube.within_tolerance))
        });
        let left_out = drawn.split_off(drawn.len().min(MOST_DRAWN));
        Self { ranking, drawn, left_out, same }
    }

    /// All of them, for a page that shows all scenarios at once.
    pub fn section(&self, colours: &Colours) -> Section {
        let several = differ(self.drawn.iter().chain(&self.left_out).chain(&self.same).map(|curve| &curve.scenario));
        let mut blocks = self.figures(&self.drawn, several, colours);
        if !self.left_out.is_empty() {
            let names = names(&self.left_out, several);
            blocks.push(format!("These also differ, and are left out to keep this file small: {names}.").into());
        }
        blocks.extend(unchanged(&self.same, several));
        Section { title: "Curves".into(), blocks }
    }

    pub fn of_scenario(&self, scenario: &str, colours: &Colours) -> Vec<Block> {
        let [drawn, left_out, same] = [&self.drawn, &self.left_out, &self.same]
            .map(|curves| curves.iter().copied().filter(|curve| curve.scenario == scenario).collect::<Vec<_>>());
        let mut blocks = self.figures(&drawn, false, colours);
        if !left_out.is_empty() {
            let (names, flag) = (names(&left_out, false), shell_word(scenario));
            let remedy = if drawn.is_empty() {
                format!(" Run the command with --scenario {flag} to see them.")
            } else {
                String::new()
            };
            blocks.push(
                format!("Charts are left out to keep this file small. The curves of {names} differ.{remedy}").into(),
            );
        }
        blocks.extend(unchanged(&same, false));
        blocks
    }

    fn figures(&self, curves: &[&PlottedSignal], several: bool, colours: &Colours) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut folded: IndexMap<&str, Vec<Block>> = IndexMap::new();
        for (index, curve) in curves.iter().enumerate() {
            let figure = self.figure(curve, in_scenario(&curve.name, &curve.scenario, several), colours);
            if index < MOST_OPEN { &mut blocks } else { folded.entry(&curve.scenario).or_default() }
                .push(figure.into());
        }
        blocks.extend(folded.into_iter().map(|(scenario, blocks)| {
            Block::Folded(format!("{} ({})", in_scenario("More curves", scenario, several), blocks.len()), blocks)
        }));
        blocks
    }

    fn figure(&self, curve: &PlottedSignal, title: String, colours: &Colours) -> Figure {
        let PlottedSignal { reference, updated, difference, .. } = curve;
        let (unit, ink) = (curve.unit.as_deref(), colours.of(owner(&curve.name)).unwrap_or(Ink::Dark));
        let points = MOST_POINTS / (3 * self.drawn.len());
        let versions = vec![
            Series::broad("reference", Ink::Grey, &reference.time, &reference.value).thinned(points),
            Series::line("updated", ink, &updated.time, &updated.value).thinned(points),
        ];
        let difference = Series::line("difference", Ink::Dark, &difference.time, &difference.value).thinned(points);
        let panels = vec![
            Panel::new(labelled("value", unit), versions),
            Panel::new(labelled("updated minus reference", unit), vec![difference]),
        ];
        let in_tube = tube(curve, self.ranking).map(|tube| format!("It {}.", kpis::tube_result(tube)));
        let ends = unequal_ends(curve).map(|ends| {
            let [reference, updated] = ends.map(|end| significant(end, 9));
            format!("The reference run ends at {reference} s, and the updated one at {updated} s.")
        });
        let notes: Vec<String> = in_tube.into_iter().chain(ends).collect();
        Lines { x_label: "time [s]".into(), panels, ..Lines::default() }.figure(title).note(notes.join(" "))
    }
}

fn tube<'a>(curve: &PlottedSignal, ranking: &Ranking<'a>) -> Option<&'a TubeRow> {
    ranking::tubes(ranking.of_scenario(&curve.scenario)).into_iter().find(|tube| tube.name == curve.name)
}

fn unequal_ends(curve: &PlottedSignal) -> Option<[f64; 2]> {
    Some([*curve.reference.time.last()?, *curve.updated.time.last()?])
        .filter(|[reference, updated]| reference != updated)
}

fn names(curves: &[&PlottedSignal], several: bool) -> String {
    some_of(curves.iter().map(|curve| in_scenario(&curve.name, &curve.scenario, several)), 20)
}

fn unchanged(curves: &[&PlottedSignal], several: bool) -> Option<Block> {
    (!curves.is_empty()).then(|| format!("Exactly the same in both versions: {}.", names(curves, several)).into())
}
