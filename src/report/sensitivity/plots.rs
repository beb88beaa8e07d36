//! The plots of a sensitivity study.

use crate::report::chart::{Bar, Bars, Figure, Ink, Lines, Panel, Series};
use crate::report::wording::{in_scenario, labelled, resolving};
use crate::report::{Block, Section};
use crate::sensitivity::{Accuracy, Effects, Output, Reduction, Sensitivity};
use crate::words::{count, significant, with_unit};

/// As many lines as there are colours.
const MOST_LINES: usize = 8;
const TIME: &str = "time [s]";

/// The parameters' positions, by falling total index.
pub fn ranking(effects: &Effects) -> Vec<usize> {
    let mut order: Vec<usize> = (0..effects.total.len()).collect();
    order.sort_by(|&a, &b| effects.total[b].total_cmp(&effects.total[a]));
    order
}

pub fn three_decimals(value: f64) -> String {
    format!("{:.3}", (value * 1000.0).round() / 1000.0 + 0.0)
}

fn indices(effects: &Effects, title: &str) -> Block {
    if let Some(reason) = &effects.undefined {
        return format!("{title}: no indices, because {reason}.").into();
    }
    let bar = |value: f64, interval, ink| Bar { value, ink, interval: Some(interval), label: three_decimals(value) };
    let row = |index: usize| {
        let first = bar(effects.first[index], effects.first_interval[index], Ink::Blue);
        let total = bar(effects.total[index], effects.total_interval[index], Ink::Sky);
        (effects.total.keys()[index].clone(), vec![first, total])
    };
    let chart = Bars {
        x_label: "share of the variance".into(),
        rows: ranking(effects).into_iter().map(row).collect(),
        legend: vec![("first order".into(), Ink::Blue), ("total".into(), Ink::Sky)],
        marker: None,
        narrow: true,
    };
    chart.figure(title).into()
}

pub fn kpis(study: &Sensitivity, several_scenarios: bool) -> Section {
    let mut section = Section::new("KPIs");
    for kpi in &study.kpis {
        section.push(match indices(&kpi.effects, &in_scenario(&kpi.name, &kpi.scenario, several_scenarios)) {
            Block::Figure(figure) => {
                let mean = with_unit(resolving(kpi.mean, kpi.deviation), kpi.unit.as_deref());
                figure.note(format!("Mean {mean}, standard deviation {}.", significant(kpi.deviation, 3))).into()
            }
            text => text,
        });
    }
    section
}

pub fn output(output: &Output, several_scenarios: bool) -> Section {
    let mut section = Section::new(in_scenario(&output.name, &output.scenario, several_scenarios));
    section.push(indices(&output.effects, "The whole curve"));
    if output.effects.undefined.is_some() {
        return section;
    }
    section.push(over_time(output));
    if output.auto_associative.components.is_empty() {
        section.push("There are too few different curves to fit an auto-associative model.");
    } else {
        section.push(Block::Heading("Auto-associative model".into()));
        section.push(
            "Each curve is reduced to a few scores. The curves along a score show what it stands for, and its indices \
             show which parameters drive that. They depend on the fit, so trust them as far as the reconstruction is good.",
        );
        section.blocks.extend(components(output, &output.auto_associative));
        section.push(errors(output));
        section.blocks.extend(worst(output, &output.auto_associative).map(Block::from));
    }
    if !output.pca.components.is_empty() {
        let blocks = components(output, &output.pca).into_iter().chain(worst(output, &output.pca).map(Block::from));
        section.push(Block::Folded("Principal components".into(), blocks.collect()));
    }
    section
}

fn over_time(output: &Output) -> Figure {
    let time = &output.time;
    let edge = |side: f64| output.mean.iter().zip(&output.deviation).map(|(m, d)| m + side * d).collect::<Vec<_>>();
    let spread = vec![
        Series::band("± one standard deviation", Ink::Grey, time, &edge(-1.0), &edge(1.0)),
        Series::line("mean", Ink::Dark, time, &output.mean),
    ];
    let lines = |order: usize| {
        let leading = ranking(&output.effects).into_iter().take(MOST_LINES).enumerate();
        let line = |(rank, index): (usize, usize)| {
            Series::line(&output.effects.total.keys()[index], Ink::nth(rank), time, &output.over_time[index][order])
        };
        leading.map(line).collect()
    };
    let panels = vec![
        Panel::new(labelled(&output.name, output.unit.as_deref()), spread),
        Panel::new("first-order index", lines(0)),
        Panel::new("total index", lines(1)),
    ];
    let chart = Lines { x_label: TIME.into(), panels, ..Lines::default() };
    chart.figure("Indices over time").note("There is no index where the curve does not vary.")
}

fn curves(output: &Output, series: Vec<Series>) -> Lines {
    Lines::new(TIME, labelled(&output.name, output.unit.as_deref()), series).narrow()
}

fn components(output: &Output, reduction: &Reduction) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (component, number) in reduction.components.iter().zip(1..) {
        let levels = [("low (5 %)", Ink::Blue), ("median", Ink::Grey), ("high (95 %)", Ink::Orange)];
        let series = levels
            .iter()
            .zip(&component.curves)
            .map(|(&(name, ink), curve)| Series::line(name, ink, &output.instants, curve));
        blocks.push(curves(output, series.collect()).figure(format!("Curves along score {number}")).into());
        blocks.push(indices(&component.effects, &format!("Indices of score {number}")));
    }
    blocks
}

fn errors(output: &Output) -> Figure {
    let mut series = Vec::new();
    for (name, ink, reduction) in
        [("PCA", Ink::Grey, &output.pca), ("auto-associative", Ink::Blue, &output.auto_associative)]
    {
        let column = |pick: fn(&Accuracy) -> f64| reduction.reconstruction.iter().map(pick).collect::<Vec<_>>();
        let (counts, medians) = (column(|a| a.components as f64), column(|a| a.median_rmse));
        series.push(Series::dashed("", ink, &counts, &column(|a| a.high_rmse)));
        series.extend([Series::line(name, ink, &counts, &medians), Series::dots("", ink, &counts, &medians)]);
    }
    let most = output.pca.reconstruction.len().max(output.auto_associative.reconstruction.len());
    let x_ticks =
        (1..=most).step_by(most.div_ceil(12).max(1)).map(|number| (number as f64, number.to_string())).collect();
    Lines { x_ticks, ..Lines::new("components", labelled("RMS error", output.unit.as_deref()), series).narrow() }
        .figure("Error on held-out curves")
        .note("Solid: the median curve. Dashed: 95 % of the curves do better.")
}

fn worst(output: &Output, reduction: &Reduction) -> Option<Figure> {
    let [curve, reconstruction] = reduction.worst.as_ref()?;
    let series = vec![
        Series::line("simulated", Ink::Dark, &output.instants, curve),
        Series::line(
            format!("from {}", count(reduction.components.len(), "score")),
            Ink::Orange,
            &output.instants,
            reconstruction,
        ),
    ];
    Some(curves(output, series).figure("The worst held-out curve"))
}
