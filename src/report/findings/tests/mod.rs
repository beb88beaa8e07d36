mod fixture;

use fixture::{explained, names, unproven};

use crate::findings::{Failure, Findings, Requirement, Verdict};
use crate::report::{Report, html, junit, markdown};
use crate::workflow::Side;

fn text(findings: &Findings) -> String {
    Report::of(findings).unwrap().text()
}

/// The counts of tests, failures and errors in the JUnit file.
fn junit_counts(findings: &Findings) -> [String; 3] {
    let xml = junit::render("", &Report::of(findings).unwrap().checks).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    ["tests", "failures", "errors"].map(|name| document.root_element().attribute(name).unwrap().to_owned())
}

#[test]
fn an_explained_gap_reads_as_verdict_shares_changes_and_next_step() {
    let expected = "\
The updates of battery and motor explain the change in energy.

  KPI           Reference  Updated   Change   Allowed  By battery  By motor  Result
  energy [kWh]     2.2623   2.2515  -0.0108  ±0.00226      +0.008   -0.0188  moved

  - The shares of energy partly cancel: motor lowers it by 0.0188 kWh, while battery raises it by 0.008 kWh.

What changed:
  - battery: resistance: 0.1 -> 0.11.
  - motor: file.

On the same inputs:
  - motor: torque first differs at 12.3 s; the difference arises only when torque is above 180 N.m.

Behaved as before: glider.

Next: ask the suppliers of battery and motor (drives) whether the change is intended.

Cost: 6.04 runs of the workflow, in 4 rounds.
";
    assert_eq!(text(&explained(str::to_owned)), expected);
}

#[test]
fn shares_cancel_only_when_both_ways_are_noticeable() {
    for (battery, cancels) in [(0.008, true), (-0.008, false), (0.0001, false)] {
        let mut findings = explained(str::to_owned);
        findings.kpis[0].shares.insert("battery".into(), battery);
        assert_eq!(text(&findings).contains("partly cancel"), cancels, "{battery}");
    }
}

#[test]
fn an_unproven_verdict_calls_nobody_a_culprit_and_never_passes() {
    let noisy = Findings {
        reason: Some("motor does not repeat itself".into()),
        unrepeatable: names(["motor"]),
        suspects: names(["battery"]),
        ..unproven(Verdict::Inconclusive)
    };
    let detected = Findings { culprits: names(["battery"]), ..unproven(Verdict::Unconfirmed) };
    assert!(text(&noisy).starts_with("Cannot tell, because motor does not repeat itself.\n"));
    assert!(text(&noisy).contains("ask for a version of motor that repeats itself"));
    assert!(text(&detected).starts_with("The evidence points at battery, but no run has confirmed it.\n"));
    for findings in [&noisy, &detected] {
        let page = html::render(&Report::of(findings).unwrap().page).unwrap();
        assert!(page.contains(">suspect<") && !page.to_lowercase().contains("culprit"));
    }
    assert_eq!(junit_counts(&noisy), ["3", "1", "1"]);
    assert_eq!(junit_counts(&detected), ["3", "2", "0"]);
    assert_eq!(junit_counts(&Findings::new(Verdict::Unconfirmed)), ["1", "0", "1"]);
}

#[test]
fn a_failure_names_module_version_time_and_log() {
    let (module, log) = (Some("motor".into()), vec!["too hot".into()]);
    let failure = Some(Failure { module, version: Side::Updated, scenario: "us06".into(), time: Some(0.1 + 0.2), log });
    let findings = Findings { failure, reason: Some("it crashed".into()), ..Findings::new(Verdict::Failed) };
    let start = "The updated version of motor failed at 0.3 s in scenario us06.\n\nCause: it crashed.\n\n\
                 Its last log lines:\n    too hot\n";
    assert!(text(&findings).starts_with(start), "{}", text(&findings));
    assert_eq!(junit_counts(&findings), ["1", "0", "1"]);
}

#[test]
fn a_broken_requirement_shows_although_nothing_moved() {
    let mut findings = Findings { passed: Some(false), ..unproven(Verdict::NoDiscrepancy) };
    findings.kpis[0].within_tolerance = true;
    findings.kpis[0].max = Some(Requirement { bound: 2.25149, met: false });
    let text = text(&findings);
    assert!(text.starts_with("The gate failed: every KPI and signal stays within its tolerance, but"), "{text}");
    assert!(text.contains("energy is 2.2515 kWh, above its maximum of 2.25149."), "{text}");
    assert_eq!(junit_counts(&findings), ["3", "2", "0"]);
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let plain = Report::of(&explained(str::to_owned)).unwrap();
    let hostile = Report::of(&explained(|name| format!("{name}\"'><script>|]]>\u{1b}[2J\0\n# \u{ffff}&lt;"))).unwrap();
    let outputs = |report: &Report| {
        let xml = junit::render(&report.page.title, &report.checks).unwrap();
        [report.text(), markdown::render(&report.page), html::render(&report.page).unwrap(), xml]
    };
    let ([plain_text, plain_markdown, plain_page, _], all) = (outputs(&plain), outputs(&hostile));
    assert!(all.iter().all(|output| !output.contains(['\u{1b}', '\0', '\u{ffff}'])));

    let [text, markdown, page, xml] = all;
    assert_eq!(text.lines().count(), plain_text.lines().count());
    assert_eq!(markdown.lines().count(), plain_markdown.lines().count());
    let cells =
        markdown.lines().filter(|line| line.starts_with('|')).map(|row| row.replace("\\|", "").matches('|').count());
    assert_eq!(cells.collect::<Vec<_>>(), [8, 8, 8]);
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
        let mut findings = explained(str::to_owned);
        (findings.kpis[0].updated, findings.kpis[0].unexplained) = (odd, Some(odd));
        findings.curves[0].updated.value[5] = odd;
        findings.curves[0].difference.value.fill(odd);
        let page = html::render(&Report::of(&findings).unwrap().page).unwrap();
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
    let error = Report::of(&explained(str::to_owned)).unwrap().write(file.path()).unwrap_err().to_string();
    assert!(error.contains(&file.path().display().to_string()) && error.contains("--out"), "{error}");
}
