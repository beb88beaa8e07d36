//! The report of `adioss history`: the KPIs over the nights, as a page and as CSV.

use itertools::Itertools;
use serde_json::json;

use crate::gate::history::{Change, Course, Event, Moment, Point, Timeline};
use crate::report::chart::{Figure, Ink, Lines, Series};
use crate::report::json::{FORMAT, merged, word};
use crate::report::wording::{differ, in_scenario, percent, signed};
use crate::report::{Block, Cell, JunitCase, Page, Report, ReportError, Section, Table, Tone};
use crate::table::csv_text;
use crate::words::{amount, count, some_of, with_unit};

pub const CSV_FILE: &str = "history.csv";
/// The page has to fit in an email. The CSV has everything.
const MOST_CHARTS: usize = 40;
const MOST_POINTS: usize = 500;
const MOST_EVENTS: usize = 200;
const SUMMARISED: usize = 20;

pub fn report(workflow: &str, timeline: &Timeline) -> Result<Report, ReportError> {
    let Timeline { events, kpis } = timeline;
    let nights: Vec<&Moment> = events.iter().filter(|moment| moment.event != Event::Approved).collect();
    let (passed, latest) = (nights.iter().filter(|night| night.event == Event::Passed).count(), events.last());
    let (verdict, tone) = latest.map_or(("", Tone::Quiet), |moment| badge(moment.event));
    let since = events.first().map(day).unwrap_or_default();
    let headline = match nights.last() {
        None => format!("The gate has not run since the approval of {since}."),
        Some(last) => {
            let ending = if last.event == Event::Passed { "passed" } else { "did not pass" };
            let blame =
                Some(some_of(&last.culprits, 5)).filter(|it| !it.is_empty()).map(|it| format!(" because of {it}"));
            let approval = latest.filter(|it| it.event == Event::Approved).map(|_| " A new approval has followed.");
            format!(
                "The gate passed on {passed} of {} since {since}. The last one, on {}, {ending}{}.{}",
                count(nights.len(), "night"),
                day(last),
                blame.unwrap_or_default(),
                approval.unwrap_or_default()
            )
        }
    };

    // What is no longer measured comes last, and of the rest what fails comes first.
    let last = |course: &Course| course.points[course.points.len() - 1];
    let courses = kpis.iter().sorted_by_key(|it| (std::cmp::Reverse(last(it).event), last(it).passed)).collect_vec();
    let several = differ(kpis.iter().map(|course| &course.scenario));
    let newest = kpis.iter().into_grouping_map_by(|it| (&it.scenario, &it.name)).max_by_key(|_, it| last(it).event);
    let title = |course: &Course| {
        let is_earlier = last(newest[&(&course.scenario, &course.name)]).event > last(course).event;
        let note = is_earlier.then(|| format!(", as defined until {}", day(&events[last(course).event])));
        in_scenario(&course.name, &course.scenario, several) + &note.unwrap_or_default()
    };
    let standing = |courses: &[&Course]| {
        let mut table =
            Table::new(["KPI", "Now", "Latest", "Approved", "Tolerance", "Since the start", "Nights failed"]);
        courses.iter().for_each(|course| table.row(row(course, title(course), events)));
        Block::from(table.without_empty_columns())
    };
    let (first, rest) = courses.split_at(courses.len().min(SUMMARISED));
    let summary = vec![standing(first), Block::Folded(format!("{} more", rest.len()), vec![standing(rest)])];

    let mut charts = Section::new("KPIs over the nights");
    courses.iter().take(MOST_CHARTS).for_each(|course| charts.push(figure(course, title(course), events)));
    if courses.len() > MOST_CHARTS || courses.iter().any(|course| course.points.len() > MOST_POINTS) {
        charts.push(format!(
            "At most {MOST_CHARTS} KPIs are drawn, with their last {MOST_POINTS} values. {CSV_FILE} has all."
        ));
    }
    let check = match nights.last() {
        Some(night) => JunitCase::new("history", "last night", night.event == Event::Passed, &headline),
        None => JunitCase::skipped("history", "last night", &headline),
    };
    let page = Page {
        title: "History".into(),
        subject: workflow.into(),
        verdict: verdict.into(),
        tone,
        headline,
        summary,
        warnings: Vec::new(),
        sections: vec![charts, log(events)],
    };
    let result: serde_json::Value =
        merged([json!({"format": FORMAT, "workflow": workflow}), json!(timeline)]).collect();
    Report::new(&result, page, vec![check])
}

fn day(moment: &Moment) -> String {
    moment.date.chars().take(10).collect()
}

fn badge(event: Event) -> (&'static str, Tone) {
    match event {
        Event::Approved => ("Approved", Tone::Note),
        Event::Passed => ("Passed", Tone::Good),
        Event::Failed => ("Failed", Tone::Bad),
        Event::Incomplete => ("Incomplete", Tone::Caution),
    }
}

fn row(course: &Course, title: String, events: &[Moment]) -> Vec<Cell> {
    let (first, last, unit) = (course.points[0], course.points[course.points.len() - 1], course.unit.as_deref());
    let nights = || course.points.iter().filter(|point| events[point.event].event != Event::Approved);
    let drift = last.value - first.reference;
    let numbers = [
        amount(last.value, 6, unit),
        amount(last.reference, 6, unit),
        last.limit.map(|limit| format!("±{}", amount(limit, 3, unit))).unwrap_or_default(),
        percent(drift, first.reference).unwrap_or_else(|| with_unit(signed(drift), unit)),
        format!("{} of {}", nights().filter(|point| !point.passed).count(), nights().count()),
    ];
    let now = match last.passed {
        _ if last.event + 1 < events.len() => Cell::badge("not measured", Tone::Quiet),
        true => Cell::badge("holds", Tone::Good),
        false => Cell::badge("fails", Tone::Bad),
    };
    [title.into(), now].into_iter().chain(numbers.map(Cell::number)).collect()
}

/// The events stand evenly apart, and each has its own stretch of the band.
fn figure(course: &Course, title: String, events: &[Moment]) -> Figure {
    let points = &course.points[course.points.len().saturating_sub(MOST_POINTS)..];
    let x = points.iter().map(|point| point.event as f64).collect_vec();
    let edges = x.iter().flat_map(|x| [x - 0.5, x + 0.5]).collect_vec();
    let level =
        |of: &dyn Fn(&Point) -> Option<f64>| points.iter().flat_map(|it| [of(it).unwrap_or(f64::NAN); 2]).collect_vec();
    let values = |is_shown: &dyn Fn(&Point, bool) -> bool| {
        let value =
            |it: &Point| if is_shown(it, events[it.event].event == Event::Approved) { it.value } else { f64::NAN };
        points.iter().map(value).collect_vec()
    };
    let [low, high] = [-1.0, 1.0].map(|side| level(&|point| Some(point.reference + side * point.limit?)));
    let has_some = |values: &[f64]| values.iter().any(|value| value.is_finite());
    let mut series = Vec::from_iter(has_some(&low).then(|| Series::band("tolerance", Ink::Sky, &edges, &low, &high)));
    series.push(Series::dashed("", Ink::Grey, &edges, &level(&|point| Some(point.reference))));
    // A limit that is far away would flatten the rest.
    let is_broken = |point: &Point| {
        point.min.is_some_and(|min| point.value < min) || point.max.is_some_and(|max| point.value > max)
    };
    for bound in [level(&|point| point.min), level(&|point| point.max)] {
        let is_shown = has_some(&bound) && points.iter().any(is_broken);
        series.extend(is_shown.then(|| Series::dashed("limit", Ink::Amber, &edges, &bound)));
    }
    series.push(Series::line("", Ink::Grey, &x, &values(&|_, _| true)));
    for (name, ink, values) in [
        ("held", Ink::Dark, values(&|point, is_approval| point.passed && !is_approval)),
        ("failed", Ink::Red, values(&|point, is_approval| !point.passed && !is_approval)),
        ("approved", Ink::Green, values(&|_, is_approval| is_approval)),
    ] {
        series.extend(has_some(&values).then(|| Series::dots(name, ink, &x, &values)));
    }
    let stride = points.len().div_ceil(3);
    let ticks = points.iter().skip(stride / 2).step_by(stride);
    let x_ticks = ticks.map(|point| (point.event as f64, day(&events[point.event]))).collect();
    Lines { x_ticks, ..Lines::new("", course.unit.clone().unwrap_or_default(), series).narrow() }.figure(title)
}

/// The approvals, and the nights on which something or the result changed, the latest first.
fn log(events: &[Moment]) -> Section {
    let is_news = |&(index, moment): &(usize, &Moment)| {
        let before = index.checked_sub(1).map(|index| &events[index]);
        let is_alike = |it: &Moment| it.event == moment.event && it.culprits == moment.culprits;
        let is_expected = |it: &Moment| it.event == Event::Approved && moment.event == Event::Passed;
        moment.event == Event::Approved
            || !moment.changes.is_empty()
            || !before.is_some_and(|it| is_alike(it) || is_expected(it))
    };
    let mut table = Table::new(["When (UTC)", "Event", "What changed", "Why"]);
    let news = events.iter().enumerate().filter(is_news).rev().collect_vec();
    for (_, moment) in news.iter().take(MOST_EVENTS) {
        let ((event, tone), by) = (badge(moment.event), if moment.first_seen { "by " } else { "" });
        let when = format!("{by}{}", moment.date.replace('T', " ").chars().take(16).collect::<String>());
        let blame = (!moment.culprits.is_empty()).then(|| format!("Caused by {}", some_of(&moment.culprits, 8)));
        let (what, why) = (some_of(moment.changes.iter().map(in_words), 12), moment.reason.clone().or(blame));
        table.row([Cell::number(when), Cell::badge(event, tone), what.into(), why.unwrap_or_default().into()]);
    }
    let mut section = Section::new("Approvals and changes");
    section.push(table.without_empty_columns());
    section.blocks.extend((news.len() > MOST_EVENTS).then(|| format!("{CSV_FILE} has the earlier ones.").into()));
    section
}

fn in_words(Change { name, kind, versions }: &Change) -> String {
    match versions {
        Some([old, new]) => format!("{name} ({old} to {new})"),
        None if *kind == "changed" => name.clone(),
        None => format!("{name} ({kind})"),
    }
}

/// A row for each KPI at each event, and one for an event without any.
pub fn csv(Timeline { events, kpis }: &Timeline) -> String {
    let mut text =
        "date,event,scenario,kpi,unit,value,reference,low,high,min,max,passed,changed,culprits,reason\n".to_owned();
    let points = kpis.iter().flat_map(|course| course.points.iter().map(move |point| (point.event, (course, point))));
    let mut points = points.into_group_map();
    for (index, moment) in events.iter().enumerate() {
        let cells = |(course, point): (&Course, &Point)| {
            let names = [&course.scenario, &course.name, course.unit.as_deref().unwrap_or_default()].map(csv_text);
            let [low, high] = [-1.0, 1.0].map(|side| point.limit.map(|limit| point.reference + side * limit));
            let numbers = [Some(point.value), Some(point.reference), low, high, point.min, point.max];
            let numbers = numbers.map(|number| number.map(|number| format!("{number:?}")).unwrap_or_default());
            names.into_iter().chain(numbers).chain([point.passed.to_string()]).join(",")
        };
        let rows = points.remove(&index).map_or(vec![",".repeat(9)], |points| points.into_iter().map(cells).collect());
        let (changed, culprits) =
            (moment.changes.iter().map(|it| &it.name).join(" "), moment.culprits.iter().join(" "));
        let rest = [&changed, &culprits, moment.reason.as_deref().unwrap_or_default()].map(csv_text).join(",");
        text.extend(rows.iter().map(|row| format!("{},{},{row},{rest}\n", moment.date, word(moment.event))));
    }
    text
}
