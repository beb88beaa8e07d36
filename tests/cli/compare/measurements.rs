//! A simulation against a dynamometer's log, which has a lead-in, its own rate and its own errors.

use serde_json::json;

use super::compare;
use crate::support::{Project, assert_close};

/// Three unlike hills in 100 s.
fn speed(time: f64) -> f64 {
    let hill = |middle: f64, width: f64, top: f64| top * (1.0 - ((time - middle) / width).abs()).max(0.0);
    hill(15.0, 10.0, 30.0) + hill(50.0, 20.0, 80.0) + hill(90.0, 6.0, 20.0)
}

fn table(stop: u32, rate: u32, row: impl Fn(f64) -> [f64; 2]) -> String {
    let line = |time: f64| format!("{time},{},{}\n", row(time)[0], row(time)[1]);
    let lines: String = (0..=stop * rate).map(|row| line(f64::from(row) / f64::from(rate))).collect();
    format!("time [s],speed [km/h],soc\n{lines}")
}

fn run(stop: u32) -> String {
    table(stop, 4, |time| [speed(time), 0.9 - time / 1000.0])
}

/// With 12 s of lead-in, and a speed that is 0.5 km/h too high.
fn log(stop: u32) -> String {
    table(stop, 10, |time| [speed(time - 12.0) + 0.5, 0.9 - (time - 12.0).max(0.0) / 1000.0])
}

const TOLERANCES: &str = "--tolerance speed=0.6 --tolerance soc=1e-6";

#[test]
fn a_lead_in_is_found_or_given_whichever_table_has_it() {
    compare(&log(112), &run(100), TOLERANCES).exits(1);
    for (reference, actual, shift) in [(log(112), run(100), 12.0), (run(100), log(112), -12.0)] {
        for flag in ["--align speed".to_owned(), format!("--shift {shift}")] {
            let report = compare(&reference, &actual, &format!("{TOLERANCES} {flag} --json")).exits(0).json();
            assert_eq!(report["shift"], shift);
            assert_close(report["signals"][1]["rmse"].as_f64().unwrap(), 0.5, 1e-9);
            assert_close(report["signals"][1]["bias"].as_f64().unwrap(), -shift / 24.0, 1e-9);
        }
    }
    compare(&log(112), &run(100), "--tolerance 1e-6 --signals soc --align speed").exits(0).says(&[
        "1 signal ",
        "from 12 to 112 s",
        "shifted by +12 s",
        "leaves out 0 to 12 s",
    ]);
}

#[test]
fn a_shift_does_not_excuse_a_table_that_lacks_a_part() {
    let flags = format!("{TOLERANCES} --align speed");
    compare(&log(112), &run(80), &flags).exits(1).says(&["covers only 12 to 92 s", "--window 12:92"]);
    compare(&log(112), &run(80), &format!("{flags} --window 12:92")).exits(0);
    compare(&run(100), &log(105), &flags).exits(1).says(&["covers only"]);
    compare(&run(100), &log(100), &flags).exits(0).says(&["leaves out 88 to 100 s"]);
    let whole = run(100);
    let late: Vec<&str> = whole.lines().take(1).chain(whole.lines().skip(81)).collect();
    compare(&whole, &late.join("\n"), &flags).exits(1).says(&["covers only 20 to 100 s"]);
    for shift in [60, 500, -500] {
        compare(&run(100), &run(100), &format!("--tolerance 1e9 --shift {shift}")).exits(1).says(&["covers only"]);
    }
}

#[test]
fn a_shift_that_the_signal_does_not_settle_is_refused() {
    let wave = |stop, lead: f64| table(stop, 10, |time| [((time - lead) * std::f64::consts::PI / 10.0).sin(), 1.0]);
    let (log, run) = (wave(112, 12.0), wave(100, 0.0));
    compare(&log, &run, "--tolerance 1 --align speed").exits(2).says(&["ambiguous", "-8 s, 12 s", "--shift"]);
    compare(&log, &run, "--tolerance 1 --align soc").exits(2).says(&["never changes"]);
    compare(&log, &run, "--tolerance 1 --align sped").exits(2).says(&["did you mean `speed`"]);
    compare(&log, &run.replace("speed", "v"), "--tolerance 1 --align speed").exits(2).says(&["no such column"]);
    compare(&self::run(100), &self::run(100), "--tolerance 1 --align soc").exits(2).says(&["ambiguous"]);
}

#[test]
fn each_signal_has_its_own_tolerance_in_any_order() {
    let (reference, actual) = ("time,a1,a2,b,mode\n0,1,1,1,x\n", "time,a1,a2,b,mode\n0,2,4,1.25,x\n");
    for flags in ["a2=3 a*=1 0.25", "25% a*=1 A_2=3", "*=0.25 a2=3 a*=1", "b=0.25 a1=1 a2=3"] {
        let flags: String = flags.split(' ').map(|flag| format!(" --tolerance {flag}")).collect();
        compare(reference, actual, &flags).exits(0).says(&["within their tolerances"]);
        let tighter = compare(reference, actual, &(flags.replace("=1", "=0.9") + " --json"));
        assert_eq!(tighter.exits(1).json()["failed"], json!(["a1"]));
    }
    compare(reference, actual, "--tolerance a1=1").exits(2).says(&["no tolerance for `a2` and `b`"]);
    compare(reference, actual, "--tolerance 9 --tolerance a3=1").exits(2).says(&["`a3`, which is no signal"]);
    compare(reference, actual, "--tolerance 9 --tolerance 1").exits(2).says(&["more than one"]);
}

#[test]
fn only_the_window_counts() {
    let (reference, actual) = ("time,x,m\n0,0,a\n10,10,a\n", "time,x,m\n0,NaN,b\n2,2,a\n6,6,a\n8,12,b\n");
    compare(reference, actual, "--tolerance 1e-9 --window 2:6").exits(0).says(&["from 2 to 6 s"]);
    compare(reference, actual, "--tolerance 1 --window 3:7").exits(1).says(&["9 against 7 at 7 s"]);
    compare(reference, actual, "--tolerance 99 --window 2:").exits(1).says(&["covers only 2 to 8 s"]);
    compare(reference, actual, "--tolerance 99 --window :6").exits(1).says(&["NaN"]);
    compare(reference, actual, "--tolerance 99 --window 20:30").exits(2).says(&["0 to 10 s"]);
    compare(reference, actual, "--tolerance 99 --window 6:2").exits(2);
    // The match of a point at the window's edge may lie just outside it.
    compare(reference, "time,x,m\n0,-1,a\n10,9,a\n", "--tolerance 1e-9 --time-tolerance 1 --window 3:7").exits(0);
}

#[test]
fn rmse_and_bias_are_the_plain_means_on_an_even_grid_and_follow_a_jump() {
    let residual = |reference: &str, actual: &str| {
        let report = compare(reference, actual, "--tolerance 9 --json").exits(0).json();
        ["rmse", "bias"].map(|key| report["signals"][0][key].as_f64().unwrap())
    };
    let differences = "time,x\n0,1\n1,-3\n2,5\n3,1\n";
    assert_eq!(residual("time,x\n0,0\n1,0\n2,0\n3,0\n", differences), [3.0, 1.0]);
    assert_eq!(residual("time,x\n0,0\n3,0\n", differences), [3.0, 1.0]);
    let jump = "time,x\n0,0\n1,0\n1,5\n2,5\n";
    assert_eq!(residual(jump, jump), [0.0, 0.0]);
}

#[test]
fn inspect_gives_each_channel_its_unit_rate_and_span() {
    let row = |row: u32| {
        let slow = if row % 5 == 1 { row.to_string() } else { String::new() };
        format!("{};{};{slow};eco\n", 100 * row, if row == 3 { "NaN".into() } else { format!("{row},5") })
    };
    let project = Project::new();
    project.write("log.csv", format!("t [ms];v [km/h];T [degC];mode\n{}", (0..=20).map(row).collect::<String>()));
    project.adioss("inspect log.csv").exits(0).says(&["0 to 2 s", "3 channels", "km/h", "10 Hz", "1 without a number"]);
    let report = project.adioss("inspect log.csv --json").exits(0).json();
    let facts = |channel: usize| {
        json!(["unit", "samples", "start", "stop", "max"].map(|key| &report["channels"][channel][key]))
    };
    assert_eq!([facts(0), facts(1)], [json!(["km/h", 21, 0.0, 2.0, 20.5]), json!(["degC", 4, 0.1, 1.6, 16.0])]);
    assert_close(report["channels"][1]["rate"].as_f64().unwrap(), 2.0, 1e-12);
    assert_eq!(report["channels"][2]["kind"], "text");
    project.adioss("inspect log.csv log.csv").exits(2).says(&["adioss compare"]);
    project.write("bad.csv", "a,b\n1,2\n").adioss("inspect bad.csv").exits(2).says(&["no time column"]);
}
