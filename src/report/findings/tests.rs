use super::Command;
use crate::compare::difference::{Behaviour, Condition, Divergence, Range};
use crate::compare::{Comparison, KpiResult, PlottedSignal, Replayed, Trace, TubeResult};
use crate::findings::{Answer, Culprit, Edge, Findings, FmuFile, MixRun, ModuleFindings, Reason, Shares, Warning};
use crate::report::{Report, html, junit, markdown};

/// Two culprits, of which the motor lowers the KPI. `name` is applied to every text that a user or an FMU chooses.
fn explained(battery_share: f64, name: impl Fn(&str) -> String) -> Findings {
    let (battery, motor, scenario, unit) = (name("battery"), name("motor"), name("us06"), Some(name("N.m")));
    let file = |path: &str| Some(FmuFile { path: name(path), hash: path.into(), approved: false });
    let (owner, changes, reference, updated) = (Some(name("drives")), vec![name("file")], file("old"), file("new"));
    let module = ModuleFindings { owner, changes, reference, updated, ..ModuleFindings::default() };
    let torque =
        Divergence { name: name("torque"), unit: unit.clone(), first_time: 1.0, largest: 2.0, largest_time: 3.0 };
    let condition =
        Condition { signal: name("demand"), unit: unit.clone(), range: Range::Above(180.0), outputs: vec![] };
    let behaviour = Behaviour { outputs: vec![torque], condition: Some(condition) };
    let behaviour = Some(Replayed { scenario: scenario.clone(), behaviour });
    let culprits =
        [&battery, &motor].map(|name| (name.clone(), Culprit { behaviour: behaviour.clone(), ..Culprit::default() }));
    let shares = Shares {
        of: [(battery.clone(), battery_share), (motor.clone(), -0.02)].into(),
        bounds: Default::default(),
        are_exact: true,
        total: 0.0,
    };
    let kpi =
        KpiResult { scenario: scenario.clone(), name: name("energy"), unit, limit: 0.002, ..KpiResult::default() };
    let tube = TubeResult { scenario: scenario.clone(), name: name("speed"), ..TubeResult::default() };
    let trace = Trace { time: (0..9).map(f64::from).collect(), value: vec![1.0; 9] };
    let (reference, updated) = (trace.clone(), trace.clone());
    Findings {
        answer: Answer::Explained { culprits: culprits.into(), shares: [(scenario.clone(), vec![shares])].into() },
        workflow: Some(name("workflow.yaml")),
        modules: [(battery.clone(), module.clone()), (motor.clone(), module)].into(),
        edges: vec![Edge { only_in: None, from: motor.clone(), to: battery, signals: [name("current")].into() }],
        comparisons: vec![Comparison {
            scenario: scenario.clone(),
            kpis: vec![kpi],
            tubes: vec![tube],
            ..Default::default()
        }],
        plotted: vec![PlottedSignal {
            name: name("speed"),
            reference,
            updated,
            difference: trace,
            ..Default::default()
        }],
        runs: vec![MixRun { scenario, mix: [motor].into(), kpis: Ok(vec![2.0]) }],
        warnings: vec![Warning::Relayed(name("an input is not connected"))],
        ..Findings::default()
    }
}

fn report(findings: &Findings) -> Report {
    Report::of(findings, Command::Diagnose).unwrap()
}

#[test]
fn shares_cancel_only_when_both_ways_are_noticeable() {
    for (battery, cancels) in [(0.008, true), (-0.008, false), (0.0001, false)] {
        assert_eq!(report(&explained(battery, str::to_owned)).text().contains("partly cancel"), cancels, "{battery}");
    }
}

#[test]
fn an_unproven_answer_calls_nobody_a_culprit_and_never_passes() {
    let suspects = || ["battery".to_owned()].into();
    for (answer, failures_and_errors) in [
        (Answer::Inconclusive { reason: Reason::BudgetSpent, suspects: suspects(), next: vec![] }, ["2", "1"]),
        (Answer::Unconfirmed { suspects: suspects() }, ["3", "0"]),
    ] {
        let report = report(&Findings { answer, ..explained(0.008, str::to_owned) });
        let (page, xml) = (html::render(&report.page).unwrap(), junit::render("", &report.checks).unwrap());
        assert!(page.contains(">suspect<") && !page.to_lowercase().contains("culprit"));
        let document = roxmltree::Document::parse(&xml).unwrap();
        assert_eq!(
            ["failures", "errors"].map(|name| document.root_element().attribute(name).unwrap()),
            failures_and_errors
        );
    }
    let unanswered = report(&Findings { answer: Answer::Unconfirmed { suspects: [].into() }, ..Findings::default() });
    assert!(junit::render("", &unanswered.checks).unwrap().contains("<error"));
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let plain = report(&explained(0.008, |name| format!("{name:x<50}")));
    let hostile = report(&explained(0.008, |name| format!("{name}\"'><script>|]]>\u{1b}[2J\0\n# \u{ffff}&lt;")));
    let outputs = |report: &Report| {
        let xml = junit::render(&report.page.title, &report.checks).unwrap();
        [report.text(), markdown::render(&report.page), html::render(&report.page).unwrap(), xml]
    };
    let ([plain_text, plain_markdown, plain_page, _], all) = (outputs(&plain), outputs(&hostile));
    assert!(all.iter().all(|output| !output.contains(['\u{1b}', '\0', '\u{ffff}'])));

    let [text, markdown, page, xml] = all;
    assert_eq!(text.lines().count(), plain_text.lines().count());
    assert_eq!(markdown.lines().count(), plain_markdown.lines().count());
    let cells = |markdown: &str| -> Vec<usize> {
        markdown.lines().map(|row| row.replace("\\|", "").matches('|').count()).collect()
    };
    assert_eq!(cells(&markdown), cells(&plain_markdown));
    assert!(!markdown.replace("\\<", "").contains('<'));
    assert_eq!(page.matches("<script").count(), plain_page.matches("<script").count());
    assert!(page.contains("&quot;&#x27;&gt;&lt;script&gt;") && !page.contains("\"'>"));
    let document = roxmltree::Document::parse(&xml).unwrap();
    let mut cases = document.descendants().filter_map(|node| node.attribute("name"));
    assert!(cases.any(|name| name == r#"kpi energy"'><script>|]]>\u{1b}[2J\u{0}\n# \u{ffff}&lt;"#));
}

#[test]
fn values_that_are_not_finite_never_reach_a_coordinate() {
    for odd in [f64::NAN, f64::INFINITY, f64::MAX] {
        let mut findings = explained(0.008, str::to_owned);
        findings.comparisons[0].kpis[0].updated = odd;
        findings.plotted[0].updated.value[5] = odd;
        findings.plotted[0].difference.value.fill(odd);
        let page = html::render(&report(&findings).page).unwrap();
        for chart in page.split("<svg class=\"chart\"").skip(1) {
            let drawing = &chart[chart.find("viewBox").unwrap()..chart.find("</figure>").unwrap()];
            let mut values = drawing.split('"').skip(1).step_by(2);
            assert!(values.all(|value| !value.contains("NaN") && !value.contains("inf")), "{odd}");
        }
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = report(&explained(0.008, str::to_owned)).write(file.path()).unwrap_err().to_string();
    assert!(error.contains(&file.path().display().to_string()) && error.contains("--out"), "{error}");
}

/// Each scenario lacks another KPI and has its own order of the rest. The last scenario is the worst.
fn many(scenarios: usize, kpis: usize) -> Findings {
    let comparison = |number: usize| {
        let scenario = format!("s{number}");
        let kpi = |index: usize| KpiResult {
            scenario: scenario.clone(),
            name: format!("k{}", (number + index) % (kpis + 1)),
            reference: 100.0,
            updated: 100.0 + (number + index + 2) as f64,
            limit: 1.0,
            ..KpiResult::default()
        };
        Comparison { scenario: scenario.clone(), kpis: (0..kpis).map(kpi).collect(), ..Comparison::default() }
    };
    let time: Vec<f64> = (0..4000).map(f64::from).collect();
    let trace = Trace { value: time.iter().map(|time| time.sin()).collect(), time };
    let curve = |number: usize| PlottedSignal {
        scenario: format!("s{number}"),
        reference: trace.clone(),
        updated: trace.clone(),
        difference: trace.clone(),
        ..PlottedSignal::default()
    };
    let (comparisons, plotted) = ((0..scenarios).map(comparison).collect(), (0..scenarios).map(curve).collect());
    Findings { comparisons, plotted, ..Findings::default() }
}

#[test]
fn a_kpi_that_a_scenario_lacks_leaves_its_cell_empty() {
    let text = markdown::render(&report(&many(6, 2)).page);
    let rows: Vec<&str> = text.lines().filter(|line| line.starts_with("| ")).take(4).collect();
    let expected = [
        "| Scenario | Worst | k0 | k2 | k1 |",
        "| Fails in |  | 4 of 4 | 4 of 4 | 4 of 4 |",
        r"| s5 | 8× tolerance | \! +8% | \! +7% |  |",
        r"| s4 | 7× tolerance |  | \! +7% | \! +6% |",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn the_page_stays_under_five_megabytes() {
    for (scenarios, kpis) in [(100, 100), (600, 12)] {
        let bytes = html::render(&report(&many(scenarios, kpis)).page).unwrap().len();
        assert!(bytes < 5_000_000, "{scenarios} by {kpis}: {bytes}");
    }
}

#[test]
fn runs_that_end_at_different_times_are_drawn_though_they_agree_until_then() {
    let mut findings = explained(0.008, str::to_owned);
    findings.plotted[0].difference.value.fill(0.0);
    assert!(html::render(&report(&findings).page).unwrap().contains("Exactly the same"));
    findings.plotted[0].updated.time.truncate(6);
    let page = html::render(&report(&findings).page).unwrap();
    assert!(page.contains("ends at 8 s, and the updated one at 5 s") && !page.contains("Exactly the same"));
}
