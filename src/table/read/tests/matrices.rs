//! Modelica's text form, and MAT structs.

use super::*;

const CYCLE: &str = "#1\n# time, speed, gear\ndouble cycle(2,3) # a remark\n0 1.5e+001 1\n\n10,\t20.; 2\n";

#[test]
fn modelicas_only_matrix_has_the_time_in_its_first_column() {
    for text in [
        CYCLE.into(),
        CYCLE.replace("(2,3)", " (2 3)"),
        CYCLE.replace('\n', "\r\n"),
        CYCLE.replace('\n', "\r"),
        CYCLE.replace("001 1\n", "001\n1\n"),
    ] {
        let table = read_bytes(&text, &[]).unwrap();
        assert_eq!(table.names().collect::<Vec<_>>(), ["time", "cycle[2]", "cycle[3]"]);
        assert_eq!(cells(&table), [[0.0, 10.0], [15.0, 20.0], [1.0, 2.0]], "{text}");
    }
}

#[test]
fn numbers_that_contradict_their_declaration_are_refused_with_the_line() {
    for (from, to, words) in [
        ("1.5e+001", "1,5", "line 3 declares 2 rows of 3 numbers, but 7 numbers follow"),
        ("(2,3)", "(3,2)", "but its lines have other lengths"),
        (" 1\n\n10,", "\n1 10,", "but its lines have other lengths"),
        ("20.", "2O", "in line 6, `2O` is no number"),
        ("10,", "double cycle(1,3)\n10,", "line 6 declares it again"),
        ("; 2\n", "; 2\ndouble other(2,2)\n0 1\n1 1", "as in `time: \"cycle[1]\"`"),
    ] {
        let refusal = read_bytes(CYCLE.replace(from, to), &[]).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_matrix_with_other_times_is_not_read_at_these() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{CYCLE}double same(2,2)\n0 3\n10 4\nfloat slower(2,2)\n0 5\n20 6\n")).unwrap();
    let source = TableFile::open_with(file.path(), Some("cycle[1]"), &IndexMap::new()).unwrap();
    assert_eq!(cells(&source.read(&[("same[2]", Need::Finite)]).unwrap())[1], [3.0, 4.0]);
    let refusal = source.read(&[("slower[2]", Need::Finite)]).unwrap_err().to_string();
    assert!(refusal.contains("a table of its own, with `time: \"slower[1]\"`"), "{refusal}");
}

fn element(kind: u32, data: &[u8]) -> Vec<u8> {
    let padding = vec![0; data.len().next_multiple_of(8) - data.len()];
    [&kind.to_le_bytes(), &(data.len() as u32).to_le_bytes(), data, &padding].concat()
}

fn array(name: &str, class: u32, count: usize, body: &[u8]) -> Vec<u8> {
    let words = |words: [u32; 2]| words.map(u32::to_le_bytes).concat();
    let head = [element(6, &words([class, 0])), element(5, &words([count as u32, 1])), element(1, name.as_bytes())];
    element(14, &[&head.concat(), body].concat())
}

/// As MATLAB stores small whole numbers.
fn vector(values: &[u8]) -> Vec<u8> {
    array("", 6, values.len(), &element(2, values))
}

fn structs(name: &str, fields: &[&str], values: &[Vec<u8>]) -> Vec<u8> {
    let names: String = fields.iter().map(|field| format!("{field:\0<16}")).collect();
    let body = [element(5, &16_u32.to_le_bytes()), element(1, names.as_bytes()), values.concat()];
    array(name, 2, values.len() / fields.len(), &body.concat())
}

fn logged(name: &str, time: &[u8], signals: &[(&str, &[u8])]) -> Vec<u8> {
    let text = |text: &str| array("", 4, text.len(), &element(16, text.as_bytes()));
    let signals: Vec<_> =
        signals.iter().flat_map(|(label, values)| [vector(values), vector(&[1]), text(label)]).collect();
    let signals = structs("", &["values", "dimensions", "label"], &signals);
    structs(name, &["time", "signals", "blockName"], &[vector(time), signals, text("car/Scope")])
}

fn workspace(variables: &[Vec<u8>]) -> Vec<u8> {
    [format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file").into_bytes(), variables.concat()].concat()
}

#[test]
fn a_structure_with_time_gives_its_signals_under_their_labels() {
    let scope = logged("scope", &[0, 2], &[("<speed [km/h]>", &[3, 4]), ("", &[5, 6])]);
    let table = read_bytes(workspace(&[scope, logged("out", &[0, 2], &[("t", &[8, 7])])]), &[]).unwrap();
    assert_eq!(table.names().collect::<Vec<_>>(), ["time", "speed", "scope.signals[2].values", "t"]);
    assert_eq!(cells(&table), [[0.0, 2.0], [3.0, 4.0], [5.0, 6.0], [8.0, 7.0]]);
    assert_eq!(unit(&table, "speed").as_deref(), Some("km/h"));
}

#[test]
fn a_struct_with_other_times_is_not_read_at_these() {
    let both = workspace(&[logged("a", &[0, 2], &[("gear", &[1, 2])]), logged("b", &[0, 3], &[("speed", &[5, 6])])]);
    assert!(speed(&both).unwrap_err().contains("with `time: \"b.time\"`"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, both).unwrap();
    let source = TableFile::open_with(file.path(), Some("b.time"), &IndexMap::new()).unwrap();
    assert_eq!(cells(&source.read(&[("speed", Need::Finite)]).unwrap()), [[0.0, 3.0], [5.0, 6.0]]);
}

#[test]
fn a_plain_struct_gives_its_fields_and_an_endless_one_is_refused() {
    let log = structs("log", &["speed", "time_ms"], &[vector(&[3, 4]), vector(&[0, 250])]);
    let table = read_bytes(workspace(&[log]), &[("log.speed", Need::Finite)]).unwrap();
    assert_eq!(cells(&table), [[0.0, 0.25], [3.0, 4.0]]);
    let deep = (0..100).fold(vector(&[1]), |inner, _| structs("s", &["s"], &[inner]));
    assert!(speed(workspace(&[deep])).unwrap_err().contains("too many fields or levels"));
}

#[test]
fn no_changed_byte_makes_these_readers_panic() {
    for whole in [workspace(&[logged("out", &[0, 2], &[("speed", &[3, 4])])]), CYCLE.into()] {
        for (at, byte) in (0..whole.len()).flat_map(|at| [(at, 0), (at, b'9'), (at, 255)]) {
            let mut bytes = whole.clone();
            bytes[at] = byte;
            // That is how a caught panic reads.
            assert!(!read_bytes(bytes, &[]).is_err_and(|error| error.contains("the file is damaged")), "{at} {byte}");
        }
    }
}
