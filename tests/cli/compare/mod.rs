//! `adioss compare` never passes what it did not check.

mod measurements;

use serde_json::json;

use crate::support::{Project, Ran};

const REFERENCE: &str = "time,speed [km/h],soc\n0,0,1\n1,36,0.9\n2,72,0.8\n";

fn compare(reference: &str, actual: &str, flags: &str) -> Ran {
    Project::new().write("a.csv", reference).write("b.csv", actual).adioss(&format!("compare a.csv b.csv {flags}"))
}

#[test]
fn another_tools_grid_spelling_and_units_pass() {
    let actual = "SOC;Speed (m/s);t [ms];extra\n1;0;0;1\n0,95;5;500;1\n0,8;20;2000;1\n";
    compare(REFERENCE, actual, "--tolerance 1e-9").exits(0).says(&["Passed: 2 signals", "`extra`"]);
}

#[test]
fn a_deviation_fails_with_its_limit_in_the_signals_unit() {
    let project = Project::new();
    project.write("a.csv", REFERENCE).write("b.csv", REFERENCE.replace("36", "38"));
    project
        .adioss("compare a.csv b.csv --tolerance 0.64+1%")
        .exits(1)
        .says(&["38 against 36 at 1 s: off by 2 km/h, limit 1 km/h"]);
    assert!(project.read("adioss-out/junit.xml").contains(r#"tests="2" skipped="0" failures="1""#));
    let report = project.adioss("compare a.csv b.csv --tolerance 0.5 --json").exits(1).json();
    assert_eq!(
        [&report["verdict"], &report["compared"], &report["failed"]],
        [&json!("failed"), &json!(2), &json!(["speed"])]
    );
    assert_eq!(report["signals"][1]["worst"]["excess"], 4.0);
    project.adioss("compare a.csv b.csv --tolerance 2").exits(0);
    project.adioss("compare a.csv b.csv --tolerance 0 --time-tolerance 0.1").exits(0);
    project.adioss("compare a.csv b.csv --tolerance 0 --signals so*").exits(0).says(&["1 signal "]);
}

#[test]
fn nan_a_missing_signal_a_short_run_and_another_dimension_fail_at_any_tolerance() {
    for (actual, words) in [
        (REFERENCE.replace("0.9", "NaN"), "the actual table has NaN"),
        (REFERENCE.replace("0.9", ""), "an empty cell at 1 s"),
        (REFERENCE.replace("soc", "charge"), "no such column"),
        (REFERENCE.replace("2,72,0.8\n", ""), "covers only 0 to 1 s of 0 to 2 s"),
        (REFERENCE.replace("km/h", "kg"), "measure different things"),
    ] {
        compare(REFERENCE, &actual, "--tolerance 1e9 --time-tolerance 5").exits(1).says(&[words]);
    }
    let broken = REFERENCE.replace("0.9", "NaN");
    compare(&broken, &broken, "--tolerance 1").exits(1).says(&["the reference has NaN"]);
    compare("time,v,V\n0,1,1\n", "time,V\n0,1\n", "--tolerance 1").exits(1).says(&["1 of 2"]);
}

#[test]
fn nothing_to_compare_and_bad_input_are_usage_errors() {
    compare("time\n0\n", REFERENCE, "--tolerance 1").exits(2).says(&["nothing to compare"]);
    compare(REFERENCE, REFERENCE, "--tolerance 1 --signals soc,sped").exits(2).says(&["did you mean `speed`"]);
    compare(REFERENCE, REFERENCE, "--tolerance -1").exits(2).says(&["not a tolerance"]);
    compare(REFERENCE, REFERENCE, "--tolerance 1 --time-tolerance NaN").exits(2);
    compare(REFERENCE, &REFERENCE.replace("0.9", "O.9"), "--tolerance 1").exits(2).says(&["b.csv, line 3", "`O.9`"]);
    Project::new().write("b.csv", REFERENCE).adioss("compare a.csv b.csv --tolerance 1").exits(2).says(&["a.csv"]);
}

#[test]
fn noise_around_zero_and_around_a_large_constant_passes() {
    let (reference, actual) = ("time,zero,p\n0,0,3e5\n1,0,3e5\n", "time,zero,p\n0,1e-15,300000.000001\n1,0,3e5\n");
    compare(reference, actual, "--tolerance 1e-9+1e-4%").exits(0);
    compare(reference, actual, "--tolerance 1e-4%").exits(1).says(&["1 of 2", "limit 0"]);
}

#[test]
fn text_and_long_integers_must_be_equal() {
    let reference = "time,mode,\"x[1,2]\"\n0,eco,9007199254740992\n1,sport,0\n2,sport,0\n";
    compare(reference, reference, "--tolerance 0 --signals mode,x[1,2]").exits(0).says(&["2 signals"]);
    let late = reference.replace("1,sport", "1,eco");
    compare(reference, &late, "--tolerance 1e300").exits(1).says(&[r#""eco" at 1 s, and the reference is "sport""#]);
    compare(reference, &late, "--tolerance 0 --time-tolerance 0.5").exits(1);
    compare(reference, &late, "--tolerance 0 --time-tolerance 1").exits(0);
    compare(reference, &reference.replace("0992", "0993"), "--tolerance 0").exits(1).says(&["9007199254740993"]);
}

#[test]
fn an_error_does_not_leave_the_last_pass_standing() {
    let project = Project::new();
    project.write("a.csv", REFERENCE).adioss("compare a.csv a.csv --tolerance 0").exits(0);
    project.adioss("compare a.csv gone.csv --tolerance 0").exits(2);
    assert!(project.read("adioss-out/junit.xml").contains(r#"errors="1""#));
    assert!(project.read("adioss-out/report.json").contains(r#""passed": false"#));
}

#[test]
fn flags_give_the_time_the_units_and_the_names() {
    let log = "VehSpd,Clock,Charge\n0,0,1\n10,1000,0.9\n20,2000,0.8\n";
    compare(REFERENCE, log, "--tolerance 0").exits(2).says(&["no time column", "--actual-time"]);
    let flags = "--tolerance 1e-9 --actual-time Clock --map speed=VehSpd,soc=Charge --actual-units Clock=ms";
    compare(REFERENCE, log, &format!("{flags},VehSpd=m/s")).exits(0).says(&["Passed: 2 signals"]);
    compare(REFERENCE, log, flags).exits(1).says(&["20 against 72 at 2 s"]);
    let reversed = "--tolerance 1e-9 --reference-time Clock --reference-units Clock=ms,VehSpd=m/s --map VehSpd=speed";
    compare(log, REFERENCE, reversed).exits(1).says(&["1 of 2", "no such column"]);
    for (mapping, words) in [
        ("sped=soc", "did you mean `speed`"),
        ("speed=sok", "b.csv: there is no column `sok`"),
        ("speed=soc,speed=speed", "two columns"),
        ("speed", "no pair"),
    ] {
        compare(REFERENCE, REFERENCE, &format!("--tolerance 1 --map {mapping}")).exits(2).says(&[words]);
    }
    // A column that is mapped to one signal does not stand in for another.
    compare("time,a,b\n0,1,1\n", "time,b\n0,1\n", "--tolerance 0 --map a=b").exits(1).says(&["1 of 2"]);
}

#[test]
fn a_slower_column_is_compared_at_its_own_times() {
    let table = |cell: &dyn Fn(u32) -> String| -> String {
        format!("time,x,y\n{}", (0..=11).map(|time| format!("{time},{time},{}\n", cell(time))).collect::<String>())
    };
    let sampled =
        |last: u32| table(&|time| if time % 3 == 1 && time <= last { format!("{}", 2 * time) } else { "".into() });
    let (full, slow) = (table(&|time| format!("{}", 2 * time)), sampled(11));
    compare(&full, &slow, "--tolerance 1e-9").exits(0);
    compare(&slow, &full, "--tolerance 1e-9").exits(0);
    compare(&full, &slow.replace("4,4,8", "4,4,9"), "--tolerance 0.5").exits(1).says(&["9 against 8 at 4 s"]);
    compare(&full, &sampled(4), "--tolerance 1e9").exits(1).says(&["covers only 1 to 4 s"]);
    compare(&sampled(4), &full, "--tolerance 1e-9").exits(0).says(&["of `y` were compared"]);
    compare(&full.replace("11,22", "11,NaN"), &slow, "--tolerance 1e9").exits(1);
}

fn log(rows: u32, row: impl Fn(u32) -> String) -> String {
    format!("time,x,y\n{}", (0..=rows).map(|at| row(at) + "\n").collect::<String>())
}

#[test]
fn a_slower_signal_does_not_stand_for_what_happens_after_its_last_sample() {
    let reference = |late: u32| log(65, |at| format!("{at},1,{}", if at <= 40 { 1 } else { late }));
    let every = |period: u32| log(65, |at| format!("{at},1,{}", if at <= 40 && at % period == 0 { "1" } else { "" }));
    compare(&reference(1), &every(20), "--tolerance 0.1").exits(0);
    for (late, period) in [(99, 20), (1, 40)] {
        compare(&reference(late), &every(period), "--tolerance 0.1").exits(1).says(&["covers only 0 to 40 s"]);
    }
}

#[test]
fn a_time_that_may_be_in_milliseconds_is_refused() {
    let (seconds, milliseconds) =
        (log(9, |at| format!("{at},1,1")), log(9, |at| format!("{},1,{}", 1000 * at, 1 + at / 5)));
    compare(&seconds, &milliseconds, "--tolerance 0.1").exits(2).says(&["b.csv has no unit", "--actual-units time=ms"]);
    compare(&seconds, &milliseconds, "--tolerance 0.1 --actual-units time=ms").exits(1);
}

#[test]
fn a_time_tolerance_does_not_let_a_short_text_vanish() {
    let modes = |at: u32| log(9, |row| format!("{row},1,{}", if row == at { "fault" } else { "drive" }));
    compare(&modes(4), &modes(5), "--tolerance 0 --time-tolerance 1").exits(0);
    compare(&modes(4), &modes(99), "--tolerance 0 --time-tolerance 1").exits(1).says(&["fault"]);
}
