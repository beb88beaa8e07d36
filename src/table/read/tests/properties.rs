use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::table::{seeded, write};

fn written(table: &Table, extension: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table").with_extension(extension);
    write(&path, table).unwrap();
    std::fs::read(path).unwrap()
}

/// A column of each kind, under a name and with texts that need quoting.
fn tables() -> impl Strategy<Value = Table> {
    let row = (any::<u64>(), any::<i32>(), r#"[-=+'"a0-9,;\n é#]{0,5}"#);
    (vec(row, 1..8), r#"[-=a][",;a é]{0,4}z"#).prop_map(|(rows, name)| {
        let mut texts = Texts::default();
        let mut column = |name: &str, kind, cell: fn(usize, &(u64, i32, String), &mut Texts) -> f64| Column {
            header: Header { name: name.into(), unit: None, kind },
            cells: rows.iter().enumerate().map(|(k, row)| cell(k, row, &mut texts)).collect(),
        };
        let columns = vec![
            column(TIME, Kind::Real, |k, _, _| k as f64 * 1.001),
            column(&name, Kind::Real, |_, row, _| {
                Some(f64::from_bits(row.0)).filter(|x| !x.is_nan()).unwrap_or(f64::NAN)
            }),
            column("m.x[1,2]", Kind::Real, |_, row, _| f64::from(row.1 % 100_000) / 1000.0),
            column("m.small", Kind::Integer, |_, row, _| row.1.into()),
            column("m.signed", Kind::Int64, |_, row, _| f64::from_bits(row.0 & !(1 << 62) | 1 << 61)),
            column("m.unsigned", Kind::UInt64, |_, row, _| f64::from_bits(row.0 | 1 << 63)),
            column("m.text", Kind::Text, |_, row, texts| texts.cell(&row.2)),
        ];
        Table { columns, texts }
    })
}

fn bits(table: &Table) -> Vec<(&str, Vec<u64>)> {
    table
        .columns
        .iter()
        .map(|column| (column.name(), column.cells.iter().map(|cell| cell.to_bits()).collect()))
        .collect()
}

fn samples() -> Vec<Vec<u8>> {
    let table = Table {
        columns: vec![Column::real(TIME, vec![0.0, 1.0]), Column::real("x", vec![2.0, 3.0])],
        ..Table::default()
    };
    vec![
        "Title\nZeit [ms];\"x\" (°C);n\ns;K;-\n0;1.234,5;\"a\"\n0:00:01;−2,5;\nSumme;1\n".into(),
        binary::simulation_result(),
        binary::workbook(&[&["time|x", "0|1"]]),
        written(&table, "parquet"),
    ]
}

/// Some of these make the `parquet` crate panic, as on a negative offset or a page of the wrong encoding.
#[test]
fn no_flipped_bit_of_a_parquet_file_is_a_crash() {
    let whole = samples().pop().unwrap();
    let flipped = |at: usize, bit: u8| [&whole[..at], &[whole[at] ^ bit], &whole[at + 1..]].concat();
    let errors = (0..whole.len()).flat_map(|at| [1, 16].map(|bit| read_bytes(flipped(at, bit), &[]).err())).flatten();
    assert!(errors.filter(|error| error.contains("the file is damaged")).count() > 0);
}

#[test]
fn a_parquet_file_of_several_row_groups_reads_back() {
    let column = |c: u32| {
        Column::real(
            if c == 0 { TIME.into() } else { format!("x{c}") },
            (0..1100).map(|k| f64::from(k * 1000 + c)).collect(),
        )
    };
    let table = Table { columns: (0..1000).map(column).collect(), ..Table::default() };
    assert!(read_bytes(written(&table, "parquet"), &[]).unwrap() == table);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn what_is_written_reads_back_to_the_same_bits(table in tables(), extension in select(&["csv", "tsv", "parquet"])) {
        let read = read_bytes(written(&table, extension), &[]).unwrap();
        prop_assert_eq!(bits(&read), bits(&table));
        prop_assert_eq!(read.texts, table.texts);
    }

    #[test]
    fn a_european_spreadsheet_gives_the_same_numbers(values in vec(-9_999_999..9_999_999i32, 1..9), delimiter in select(&[';', '\t']), thousands in select(&["", ".", " "])) {
        let spelled = |hundredths: &i32| {
            let (sign, size) = (if *hundredths < 0 { "-" } else { "" }, hundredths.abs());
            let whole = if size < 100_000 { (size / 100).to_string() } else { format!("{}{thousands}{:03}", size / 100_000, size / 100 % 1000) };
            if size % 100 == 0 { format!("{sign}{whole}") } else { format!("{sign}{whole},{:02}", size % 100) }
        };
        let rows: String = values.iter().enumerate().map(|(k, value)| format!("{k},5{delimiter}{}\r\n", spelled(value))).collect();
        let table = speed(format!("time{delimiter}speed\r\n{rows}")).unwrap();
        prop_assert_eq!(&table.columns[1].cells, &values.iter().map(|&value| f64::from(value) / 100.0).collect::<Vec<_>>());
    }

    #[test]
    fn a_damaged_file_gives_an_error_or_a_whole_table(mut bytes in select(samples()), changes in vec(any::<(Index, u8)>(), 1..4)) {
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(table) = read_bytes(bytes, &[]) {
            prop_assert!(table.time().is_sorted() && table.columns.iter().all(|column| column.cells.len() == table.rows()));
        }
    }
}
