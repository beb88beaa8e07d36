//! Tables that could pass for evidence and are none.

use adioss::internals::schedule::{Order, Settings};
use adioss::internals::table::{Column, Header, Kind, Table};
use serde_json::json;

use super::case::Recording;
use super::ring::Ring;
use super::{ALL_TABLES, saved, small_ring};
use crate::support::Ran;

fn detect_after(change: impl FnOnce(&mut Recording)) -> Ran {
    let mut recording = small_ring();
    change(&mut recording);
    saved(&recording).adioss(&format!("{ALL_TABLES} --json"))
}

fn cells<'a>(table: &'a mut Table, name: &str) -> &'a mut Vec<f64> {
    &mut table.columns.iter_mut().find(|column| column.name() == name).unwrap().cells
}

fn tables(recording: &mut Recording) -> [&mut Table; 3] {
    [&mut recording.reference, &mut recording.switched, &mut recording.replay]
}

#[test]
fn constant_duplicate_and_text_columns_are_named_and_change_no_answer() {
    let ran = detect_after(|recording| {
        for table in tables(recording) {
            let (rows, copy) = (table.rows(), cells(table, "m00.x1").clone());
            let gears = (0..rows).map(|row| table.texts.cell(["low", "high"][row / 7 % 2])).collect();
            table
                .columns
                .push(Column { header: Header { kind: Kind::Text, ..Header::real("m02.gear") }, cells: gears });
            table.columns.extend([Column::real("m00.flat", vec![0.1; rows]), Column::real("m00.copy", copy)]);
        }
    });
    let report =
        ran.exits(0).says(&["constant", "`m00.flat`", "duplicates", "`m00.copy`", "text", "`m02.gear`"]).json();
    assert_eq!([0, 1].map(|index| report["detectors"][index]["faulty"].clone()), [json!(["m01"]), json!(["m01"])]);
}

#[test]
fn a_fault_that_shows_only_in_a_column_that_the_reference_keeps_constant_is_found() {
    let ran = detect_after(|recording| {
        let alarm = cells(&mut recording.switched, "doe.m02").clone();
        tables(recording).into_iter().for_each(|table| table.columns.push(Column::real("m02.alarm", vec![0.0; 401])));
        *cells(&mut recording.switched, "m02.alarm") = alarm;
    });
    let report = ran.exits(0).json();
    assert_eq!([0, 1].map(|index| report["detectors"][index]["faulty"] == json!(["m01", "m02"])), [true; 2]);
}

#[test]
fn tables_that_cannot_be_judged_are_refused_with_the_cause() {
    type Change = fn(&mut Recording);
    let cases: [(Change, &str); 8] = [
        (|r| cells(&mut r.reference, "m02.x1")[7] = f64::NAN, "reference.csv: `m02.x1` is NaN or empty at 7 s"),
        (|r| cells(&mut r.replay, "m00.x0")[9] = f64::INFINITY, "replay.csv: `m00.x0` is inf at 9 s"),
        (|r| r.switched.columns.iter_mut().for_each(|column| column.cells.truncate(6)), "too few rows: it has 6"),
        (|r| r.replay.columns.iter_mut().for_each(|column| column.cells.truncate(300)), "it has 300 rows"),
        (|r| cells(&mut r.switched, "doe.m00")[3] = 0.5, "`doe.m00` is 0.5 at 3 s: a switch is 0 or 1"),
        (|r| cells(&mut r.switched, "doe.m02").fill(1.0), "`doe.m02` never varies from 1"),
        (
            |r| {
                *cells(&mut r.switched, "doe.m02") = cells(&mut r.switched, "doe.m01").iter().map(|x| 1.0 - x).collect()
            },
            "`doe.m01` and `doe.m02` always move together",
        ),
        (
            |r| tables(r).into_iter().flat_map(|table| &mut table.columns[2..8]).for_each(|c| c.cells.fill(2.0)),
            "there is nothing to judge",
        ),
    ];
    for (change, message) in cases {
        assert_eq!(detect_after(change).exits(2).says(&[message]).stdout, "");
    }
}

#[test]
fn a_replay_that_lacks_a_module_does_not_clear_it() {
    let ran = detect_after(|recording| recording.replay.columns.retain(|column| !column.name().starts_with("m01")));
    let report = ran.exits(0).says(&["NoDyn did not run: replay.csv: `m01.x0` is missing"]).json();
    assert_eq!(report["culprits"], json!(["m01"]));
}

#[test]
fn a_reference_of_another_cycle_is_warned_of() {
    let ran = detect_after(|recording| cells(&mut recording.reference, "inputs.drive").reverse());
    ran.exits(0).says(&["no reference has the times and inputs of switched.csv"]);
}

#[test]
fn a_module_that_was_never_switched_is_neither_named_nor_cleared() {
    let ran = detect_after(|recording| cells(&mut recording.switched, "doe.m00").fill(0.0));
    let report = ran.exits(0).says(&["`doe.m00` never varies from 0"]).json();
    assert_eq!((&report["culprits"], &report["modules"]["m00"]), (&json!(["m01"]), &json!(null)));
}

#[test]
fn a_standard_order_gives_a_warning_and_the_ranking_but_names_nobody() {
    let settings = Settings { order: Order::Standard, block: 5, ..Settings::default() };
    let project = saved(&Ring::new(3, 2, 400).record(&settings, &[1]));
    let ran = project.adioss("detect --switched switched.csv --reference reference.csv --json").exits(0);
    let report = ran.says(&["cannot be calibrated", "`order: random`"]).json();
    assert_eq!((&report["culprits"], &report["detectors"][0]["calibrated"]), (&json!([]), &json!(false)));
    assert_eq!(report["detectors"][0]["ranking"].as_array().unwrap().len(), 3);
}

#[test]
fn without_a_fault_every_detector_answers_none() {
    let project = saved(&Ring::new(3, 2, 400).record(&Settings { block: 5, ..Settings::default() }, &[]));
    let report = project.adioss(&format!("{ALL_TABLES} --json")).exits(0).json();
    for finding in [&report["detectors"][0], &report["detectors"][1]] {
        assert_eq!((&finding["faulty"], &finding["calibrated"]), (&json!([]), &json!(true)));
    }
}
