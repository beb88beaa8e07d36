//! The details of each scenario of a matrix, which the page shows one at a time.

use super::colours::Colours;
use super::curves::Curves;
use super::kpis;
use super::ranking::{self, Ranking};
use crate::compare::PlottedSignal;
use crate::report::{Block, Section};
use crate::words::count;

/// The page has to fit in an email, so only the worst scenarios have details, and these share so many rows and charts.
pub const MOST_SCENARIOS: usize = 250;
const MOST_ROWS: usize = 2500;
const MOST_CHARTS: usize = 18;

pub fn section(ranking: &Ranking, plotted: &[PlottedSignal], colours: &Colours) -> Section {
    let curves = Curves::choose(plotted, ranking);
    let rows = MOST_ROWS / ranking.scenarios.len().clamp(1, MOST_SCENARIOS);
    let mut charts_left = MOST_CHARTS;
    let mut details = Vec::new();
    for (&scenario, results) in ranking.scenarios.iter().take(MOST_SCENARIOS) {
        let shown = &results[..results.len().min(rows)];
        let (kpis, tubes) = (ranking::kpis(shown), ranking::tubes(shown));
        let mut section = Section::new(scenario);
        section.push(kpis::table(&kpis, false, colours));
        section.push(Block::List(kpis.iter().flat_map(|kpi| kpis::remarks(kpi, false)).collect()));
        section.push(kpis::tubes(&tubes, false));
        if shown.len() < results.len() {
            section.push(format!("report.json has {}.", count(results.len() - shown.len(), "more result")));
        }
        let charts = kpis::charts(&kpis, false, colours, charts_left);
        charts_left -= charts.iter().filter(|block| matches!(block, Block::Figure(_))).count();
        section.blocks.extend(charts);
        section.blocks.extend(curves.of_scenario(scenario, colours));
        details.push(section);
    }
    let formulas = kpis::formulas(&ranking::kpis(&ranking.all));
    let formulas = Block::Folded("The KPIs' formulas".into(), vec![Block::Facts(formulas)]);
    Section { title: "Scenario".into(), blocks: vec![Block::Chosen(details), formulas] }
}
