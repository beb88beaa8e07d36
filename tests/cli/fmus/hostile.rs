//! Damaged and oversized archives and descriptions. `FUZZ_ROUNDS` lengthens the mutation tests.

use std::io::{Cursor, Write};
use std::path::Path;

use adioss::internals::fmu::{self, Causality, Fmu, FmuError, Source, Value};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zip::write::SimpleFileOptions;

use crate::probe::Probe;
use crate::support::Project;

fn zipped(files: &[(&str, &[u8])], links: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, target) in links {
        zip.add_symlink(*name, *target, SimpleFileOptions::DEFAULT).unwrap();
    }
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::DEFAULT).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn open(project: &Project, bytes: &[u8]) -> Result<Fmu, FmuError> {
    Fmu::open(&project.write("m.fmu", bytes).path("m.fmu"))
}

fn described(project: &Project, xml: &[u8]) -> Result<Fmu, FmuError> {
    open(project, &zipped(&[("modelDescription.xml", xml)], &[]))
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_entry_that_leaves_the_folder_is_refused() {
    for name in ["../out", "resources/../../out", "..\\out"] {
        let error = open(&Project::new(), &Probe::gain().file(name, "x", 0o644).bytes()).unwrap_err();
        assert!(error.to_string().contains("outside the archive's folder"), "{error}");
    }
}

#[test]
fn links_become_copies_and_never_lead_out() {
    let project = Project::new();
    let (xml, outside) = (Probe::gain().description(), project.path("secret"));
    let files =
        [("modelDescription.xml", xml.as_bytes()), ("r/real", b"inside"), ("r/up/through", b"x"), ("/r/rooted", b"")];
    let links = [("r/alias", "real"), ("r/up", "../.."), ("r/leak", outside.to_str().unwrap()), ("r/loop", "loop")];
    project.write("secret", "outside");
    open(&project, &zipped(&files, &links)).unwrap().unpack(&project.path("in")).unwrap();
    assert_eq!(names_in(&project.path("in/r")), ["alias", "real", "rooted", "up"]);
    assert_eq!(project.read("in/r/alias"), "inside");
    assert_eq!(names_in(&project.path("")), ["in", "m.fmu", "secret"]);
}

#[cfg(unix)]
#[test]
fn a_bundled_program_keeps_its_execute_bit() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new();
    let probe = Probe::gain().file("resources/tool", "", 0o755).file("resources/data", "", 0o644);
    open(&project, &probe.bytes()).unwrap().unpack(&project.path("in")).unwrap();
    let bits = |name| project.path(name).metadata().unwrap().permissions().mode() & 0o100;
    assert_eq!([bits("in/resources/tool"), bits("in/resources/data")], [0o100, 0]);
}

#[test]
fn an_archive_cannot_unpack_to_more_than_it_may_or_than_it_declares() {
    let project = Project::new();
    let xml = Probe::gain().description();
    let declaring = |size: u32| {
        let mut bytes = zipped(&[("modelDescription.xml", xml.as_bytes()), ("big", &[0; 100_000])], &[]);
        let record = bytes.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
        bytes[record + 24..][..4].copy_from_slice(&size.to_le_bytes());
        open(&project, &bytes)
    };
    assert!(declaring(2_000_000_000).unwrap_err().to_string().contains("the limit for an archive of its size"));
    assert!(declaring(10).unwrap().unpack(&project.path("in")).is_err());
    assert!(project.path("in/big").metadata().unwrap().len() <= 11);
}

#[test]
fn a_file_that_is_replaced_while_in_use_is_not_mistaken_for_the_old_one() {
    let project = Project::new();
    let fmu = open(&project, &Probe::gain().bytes()).unwrap();
    project.write("m.fmu", Probe::lag().bytes());
    for outcome in [fmu.copy_to(&project.path("copy.fmu")), fmu.unpack(&project.path("in"))] {
        assert!(outcome.unwrap_err().to_string().contains("changed while it was in use"));
    }
}

#[test]
fn descriptions_past_the_limits_are_refused() {
    let attributes: String = (0..1000).map(|number| format!(" a{number}=''")).collect();
    let cases = [
        ("<a b='/>'>".repeat(100_000), "nested more than 100 deep"),
        (format!("<a{attributes}/>"), "more than 256 attributes"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>".into(), "DTD"),
        (
            Probe::gain().arrays().edit(r#"<Dimension start="3""#, r#"<Dimension start="99999999999""#).description(),
            "limit",
        ),
        (Probe::gain().edit(r#"Indicators="1""#, r#"Indicators="99999999999""#).description(), "limit"),
        (
            Probe::gain().edit(r#"valueReference="3""#, "").description(),
            "line 8: <ScalarVariable> has no `valueReference`",
        ),
    ];
    for (xml, reason) in cases {
        let error = described(&Project::new(), xml.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_description_reads_the_same_in_every_encoding() {
    let xml = Probe::gain().unit("y", "°C").description();
    let utf16 = |text: String, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let latin1 = |text: String| text.chars().map(|letter| letter as u8).collect::<Vec<u8>>();
    let encodings = [
        format!("\u{feff}{}", xml.replace('\n', "\r\n")).into_bytes(),
        latin1(xml.replace("UTF-8", "ISO-8859-1")),
        latin1(xml.clone()),
        xml.replace("UTF-8", "ISO-8859-1").into_bytes(),
        utf16(format!("\u{feff}{xml}"), u16::to_be_bytes),
        utf16(format!("\u{feff}{xml}"), u16::to_le_bytes),
    ];
    for bytes in encodings {
        let fmu = described(&Project::new(), &bytes).unwrap();
        assert_eq!(fmu.description.variable("y").unwrap().unit.as_deref(), Some("°C"));
    }
}

/// Asks of an FMU all that the commands ask before any native code runs.
fn exercise(fmu: &Fmu, other: &Fmu) {
    let description = &fmu.description;
    drop((fmu::lint(fmu), fmu::differences(fmu, other), fmu.choose(None), description.state_names(&[])));
    for port in
        [Causality::Input, Causality::Output, Causality::Parameter].iter().flat_map(|c| description.ports(*c, &[]))
    {
        drop((description.port(&port.name, &[]), description.accept(&port.name, &Value::Integer(1), &[])));
    }
}

/// Mutates `seeds` and opens the results. Both outcomes must occur, or the mutations test nothing.
fn fuzz(
    seeds: &[Vec<u8>],
    mutate: impl Fn(&mut Vec<u8>, &mut ChaCha8Rng),
    open: impl Fn(&Project, &[u8]) -> Option<Fmu>,
) {
    let rounds: usize = std::env::var("FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    let (project, mut random, mut opened) = (Project::new(), ChaCha8Rng::seed_from_u64(1), 0);
    let original = open(&project, &seeds[0]).unwrap();
    for seed in seeds.iter().cycle().take(rounds) {
        let mut bytes = seed.clone();
        (0..random.random_range(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
        opened += open(&project, &bytes).inspect(|fmu| exercise(fmu, &original)).iter().count();
    }
    assert!((rounds / 20..rounds - rounds / 20).contains(&opened), "{opened} of {rounds} opened");
}

#[test]
fn no_mutated_description_panics() {
    const VALUES: [&str; 14] = [
        "",
        "0",
        "-1",
        "3",
        "80",
        "81",
        "4294967295",
        "18446744073709551615",
        "1e999",
        "NaN",
        "y",
        "input",
        "1 2",
        "é[1]",
    ];
    let seeds = [Probe::ball().all_types().unit("y", "m"), Probe::ball().all_types().arrays()];
    let mutate = |bytes: &mut Vec<u8>, random: &mut ChaCha8Rng| {
        let kind = random.random_range(0..8);
        let separator = if kind < 5 { b'"' } else { b'\n' };
        let mut parts: Vec<&[u8]> = bytes.split(|byte| *byte == separator).collect();
        let [here, there] = [(); 2].map(|()| random.random_range(0..parts.len()));
        let value = (here | 1).min(parts.len() - 1);
        match kind {
            0..4 => parts[value] = VALUES[there % VALUES.len()].as_bytes(),
            4 | 5 => parts[value] = parts[(there | 1).min(parts.len() - 1)],
            6 => drop(parts.remove(here)),
            _ => parts[here] = &parts[here][..there.min(parts[here].len())],
        }
        *bytes = parts.join(&separator);
    };
    fuzz(&seeds.map(|probe| probe.description().into_bytes()), mutate, |project, xml| described(project, xml).ok());
}

#[test]
fn no_mutated_archive_panics_or_writes_outside_its_folder() {
    let xml = Probe::gain().description();
    let seed = zipped(
        &[("modelDescription.xml", xml.as_bytes()), ("binaries/linux64/probe.so", &[7; 300])],
        &[("r/a", "../b")],
    );
    let mutate = |bytes: &mut Vec<u8>, random: &mut ChaCha8Rng| {
        let at = random.random_range(0..bytes.len());
        match random.random_range(0..10) {
            0 => drop(bytes.remove(at)),
            1..4 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
            4 => bytes[at..].iter_mut().zip(b"../").for_each(|(byte, new)| *byte = *new),
            _ => bytes[at] = random.random(),
        }
    };
    fuzz(&[seed], mutate, |project, bytes| {
        let fmu = open(project, bytes).ok()?;
        drop((fmu.unpack(&project.path("in")), std::fs::remove_dir_all(project.path("in"))));
        assert_eq!(names_in(&project.path("")), ["m.fmu"]);
        Some(fmu)
    });
}
