use std::io::{Cursor, Write};

use super::*;

/// A little-endian matrix whose columns are the given slices. `kind` is 0 for doubles, 10 for singles and 51 for text.
fn matrix(name: &str, kind: u32, columns: &[&[f64]]) -> Vec<u8> {
    let header = [kind, columns[0].len() as u32, columns.len() as u32, 0, name.len() as u32 + 1];
    let elements = columns.concat().into_iter().flat_map(|element| match kind {
        0 => element.to_le_bytes().to_vec(),
        10 => (element as f32).to_le_bytes().to_vec(),
        _ => vec![element as u8],
    });
    header.into_iter().flat_map(u32::to_le_bytes).chain(name.bytes()).chain([0]).chain(elements).collect()
}

fn text_matrix(name: &str, columns: &[&str]) -> Vec<u8> {
    let codes: Vec<Vec<f64>> =
        columns.iter().map(|text| format!("{text:20}").bytes().map(f64::from).collect()).collect();
    matrix(name, 51, &codes.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// As Dymola writes it: transposed, in single precision, with a negated alias and a parameter.
pub fn simulation_result() -> Vec<u8> {
    let class = ["Atrajectory", "1.1", "", "binTrans"].map(|line| format!("{line:11}").into_bytes());
    let class: Vec<[f64; 4]> = (0..11).map(|at| class.each_ref().map(|line| f64::from(line[at]))).collect();
    [
        matrix("Aclass", 51, &class.iter().map(|column| &column[..]).collect::<Vec<_>>()),
        text_matrix("name", &["Time", "speed", "back", "mass"]),
        text_matrix("description", &["Time in [s]", "Speed [m/s|km/h]", "See [1,2]", "[kg]"]),
        matrix("dataInfo", 0, &[&[0.0, 1.0], &[2.0, 2.0], &[2.0, -2.0], &[1.0, 2.0]]),
        matrix("data_1", 10, &[&[0.0, 1500.0], &[0.2, 1500.0]]),
        matrix("data_2", 10, &[&[0.0, 1.0], &[0.1, 2.0], &[0.2, 4.0]]),
    ]
    .concat()
}

#[test]
fn a_simulation_result_gives_aliases_parameters_and_units() {
    let table = read_bytes(simulation_result(), &[]).unwrap();
    assert_eq!(cells(&table), [[0.0, 0.1, 0.2], [1.0, 2.0, 4.0], [-1.0, -2.0, -4.0], [1500.0; 3]]);
    assert_eq!(["speed", "back", "mass"].map(|name| unit(&table, name)), [Some("m/s".into()), None, Some("kg".into())]);
}

#[test]
fn named_vectors_and_matrices_are_columns() {
    let bytes = [
        matrix("T", 0, &[&[0.0, 20.0]]),
        matrix("y", 0, &[&[1.0, 2.0], &[3.0, 4.0], &[5.0, 6.0]]),
        text_matrix("note", &["run 7"]),
        matrix("speed", 0, &[&[5.0], &[6.0]]),
        matrix("t", 0, &[&[0.0, 1.0]]),
    ];
    let table = read_bytes(bytes.concat(), &[]).unwrap();
    assert_eq!(table.names().collect::<Vec<_>>(), ["time", "T", "y[1]", "y[2]", "y[3]", "speed"]);
    assert_eq!(cells(&table), [[0.0, 1.0], [0.0, 20.0], [1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [5.0, 6.0]]);
}

#[test]
fn a_variable_that_is_no_column_is_not_passed_over() {
    let mut complex = [matrix("z", 0, &[&[1.0, 2.0]]), vec![0; 16]].concat();
    complex[12] = 1;
    for (other, words) in [(complex, "`z` is complex"), (matrix("map", 0, &[&[1.0; 3]]), "`map` is 3 by 1 in size")] {
        let bytes = [matrix("t", 0, &[&[0.0, 1.0]]), other, matrix("speed", 0, &[&[5.0, 6.0]])].concat();
        assert!(read_bytes(&bytes, &[]).unwrap_err().contains(words), "{words}");
        assert_eq!(cells(&speed(&bytes).unwrap())[1], [5.0, 6.0]);
    }
}

#[test]
fn a_cut_result_and_other_formats_are_refused_by_name() {
    let whole = simulation_result();
    assert!(speed(&whole[..whole.len() - 4]).unwrap_err().contains("cut short"));
    assert!(speed("MATLAB 5.0 MAT-file").unwrap_err().contains("cut short"));
    assert!(speed(b"\x7fELF\x02\x01\x01\0\0\0").unwrap_err().contains("no CSV"));
}

/// A workbook from each sheet's rows, whose cells are separated by `|`. `0.8@1` has the style 1.
pub fn workbook(sheets: &[&[&str]]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, text: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    };
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut list, mut links) = (String::new(), String::new());
    for (n, rows) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet name="Sheet{n}" sheetId="{n}" r:id="r{n}"/>"#);
        links += &format!(r#"<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>"#);
        let cell = |cell: &str| match cell.parse::<f64>() {
            Ok(_) => format!("<c><v>{cell}</v></c>"),
            Err(_) if let Some((value, style)) = cell.split_once('@') => {
                format!(r#"<c s="{style}"><v>{value}</v></c>"#)
            }
            Err(_) => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
        };
        let rows: String =
            rows.iter().map(|row| format!("<row>{}</row>", row.split('|').map(cell).collect::<String>())).collect();
        add(&format!("xl/worksheets/{n}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
    }
    let formats = r#"<numFmt numFmtId="164" formatCode="0.0%"/><numFmt numFmtId="165" formatCode="0&quot;%&quot;"/>"#;
    let styles = [0, 9, 164, 165, 22].map(|format| format!(r#"<xf numFmtId="{format}"/>"#)).concat();
    add("xl/styles.xml", format!("<styleSheet><numFmts>{formats}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>"));
    add("xl/workbook.xml", format!(r#"<workbook xmlns:r="{kind}"><sheets>{list}</sheets></workbook>"#));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    let root = format!(r#"<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>"#);
    add("_rels/.rels", format!("<Relationships>{root}</Relationships>"));
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_gives_its_one_table() {
    let cycle = ["My cycle", "", "|Speed [km/h]|Time", "|1.234|0", "|2,5|1|a remark"];
    let table = speed(workbook(&[&["Read me"], &cycle])).unwrap();
    assert_eq!(cells(&table), [[0.0, 1.0], [1.234, 2.5]]);
    assert!(speed(workbook(&[&cycle, &cycle])).unwrap_err().contains("`Sheet0` and `Sheet1` each hold a table"));
    assert!(speed(workbook(&[&["time|speed", "0|1", "1|x"]])).unwrap_err().contains("sheet `Sheet0`, row 3: `x`"));
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let rows = ["time|t|a [%]|b|c [%]", "45000.5@4|0|0.8@1|0.30000000000000004@2|80@3", "45001@4|1|0.07@2|1@1|7@3"];
    let table = read_bytes(workbook(&[&rows]), &[]).unwrap();
    assert_eq!(cells(&table), [[0.0, 1.0], [80.0, 7.0], [0.1 + 0.2, 1.0], [80.0, 7.0]]);
}

#[test]
fn a_parquet_time_that_has_only_a_converted_type_keeps_its_unit() {
    use ::parquet::data_type::Int64Type;
    let schema = "message m { required int64 time (TIMESTAMP_MILLIS); required int64 t (TIME_MICROS); }";
    let schema = ::parquet::schema::parser::parse_message_type(schema).unwrap().into();
    let mut file = ::parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<Int64Type>().write_batch(&[0, 1_500_000], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    assert_eq!(read_bytes(file.into_inner().unwrap(), &[]).unwrap().time(), [0.0, 1.5]);
}

#[test]
fn a_file_past_a_limit_is_refused_before_it_fills_the_memory() {
    assert!(
        speed(workbook(&[&["time|speed", &" ".repeat(17 << 20)]])).unwrap_err().contains("expands beyond the limit")
    );
    let long = [matrix("time", 0, &[&vec![0.0; 30_000]]), matrix("x", 0, &[&[1.0]])].concat();
    assert!(read_bytes(long, &vec![("x", Need::Finite); 20_000]).unwrap_err().contains("limit of 500000000 cells"));
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(limits::MAX_BYTES + 1).unwrap();
    assert!(read(huge.path()).unwrap_err().to_string().contains("limit of 4 GiB"));
}
