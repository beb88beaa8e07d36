use proptest::prelude::*;

use super::*;
use crate::table::seeded;

fn log(cells: &str) -> String {
    let rows = cells.split(' ').enumerate().map(|(row, cell)| format!("{row},{},0\n", cell.replace('_', "")));
    format!("time,speed,other\n{}", rows.collect::<String>())
}

#[test]
fn a_slower_column_is_linear_or_held_between_its_samples() {
    let text = log("_ 2 _ 4 _ 8 _");
    assert_eq!(cells(&speed(&text).unwrap())[1], [2.0, 2.0, 3.0, 4.0, 6.0, 8.0, 8.0]);
    assert_eq!(cells(&read_bytes(&text, &[("speed", Need::Held)]).unwrap())[1], [2.0, 2.0, 2.0, 4.0, 4.0, 8.0, 8.0]);
}

#[test]
fn a_table_ends_an_interval_after_a_slower_column_does() {
    assert_eq!(speed(log("0 _ 2 _ 4 _ _ _ _ _ _ _")).unwrap().time().last(), Some(&7.0));
}

#[test]
fn two_samples_stand_for_nothing_beyond_them() {
    assert_eq!(speed(log("1 _ _ _ 1 _ _ _ _ _")).unwrap().time().last(), Some(&4.0));
}

#[test]
fn only_a_held_column_that_never_repeats_itself_is_logged_on_change() {
    let end = |cells| read_bytes(log(cells), &[("speed", Need::Held)]).unwrap().rows() - 1;
    assert_eq!([end("1 _ 2 _ 3 _ _ _ _ _ _ _"), end("1 _ 3 _ 3 _ _ _ _ _ _ _")], [11, 7]);
}

#[test]
fn rows_may_leave_out_a_slower_last_column() {
    let table = speed("time,x,speed\n0,0,0\n1,0\n2,0,4\n3,0\n4,0,8\n").unwrap();
    assert_eq!(cells(&table)[1], [0.0, 2.0, 4.0, 6.0, 8.0]);
}

#[test]
fn holes_and_written_nan_are_no_rate() {
    let full = "1 1 1 1 1 1 1 1 1 1";
    for (cells, line) in [
        ("0 _ 2 3".into(), 3),
        ("0 1 2 _ _ _ _ _ _ _".into(), 5),
        ("0 1 _ _ _ _ _ _ _ 9 10".into(), 4),
        (format!("0 _ {full} _ {full}"), 3),
        ("0 _ _ _".into(), 3),
        ("0 NaN 2 NaN 4".into(), 3),
    ] {
        let error = speed(log(&cells)).unwrap_err();
        assert!(error.contains(&format!("line {line}: `speed` is empty")), "{cells}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    /// Two loggers sample one straight line, each at its own rate and offset, and their rows are merged.
    #[test]
    fn merged_logs_of_a_line_give_that_line(periods in (2..40_u32, 2..40_u32), offset in 0..2_u32, slope in -5..5_i32) {
        let line = |time: u32| f64::from(slope) * f64::from(time) + 1.0;
        let cell = |time: u32, is_due: bool| if is_due { line(time).to_string() } else { String::new() };
        let rows = (0..=400).map(|time| (time, time % periods.0 == 0, time % periods.1 == offset));
        let rows = rows.filter(|row| row.1 || row.2).map(|(time, a, b)| format!("{time},{},{}\n", cell(time, a), cell(time, b)));
        let table = read_bytes(format!("time,a,b\n{}", rows.collect::<String>()), &[("a", Need::Finite), ("b", Need::Finite)]);
        let table = table.unwrap();
        prop_assert!(table.time()[0] == 0.0 && table.time()[table.rows() - 1] > 360.0);
        for row in (0..table.rows()).filter(|&row| (1.0..=360.0).contains(&table.time()[row])) {
            let expected = line(table.time()[row] as u32);
            prop_assert!(table.row(row).skip(1).all(|value| (value - expected).abs() < 1e-9));
        }
    }
}
