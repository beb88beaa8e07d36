//! A supplier that keeps its FMU behind `adioss host --fmu`.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::Arc;

use adioss::internals::digest::Digest;
use adioss::internals::fmu::host::{HostCommand, Hosted};
use adioss::internals::fmu::{self, Fmu, Interface, Log, Model, ModelError, Place, Setup, Severity, Source};
use adioss::internals::os::messages::Sender;
use adioss::internals::table::Texts;

use super::hosts::{table, via};
use super::*;
use crate::probe::Fault;

const DESCRIBE: &str = "describe -o b.fmu -- ./via";

/// The chain, whose `b` is the description of this probe.
fn served(probe: &Probe) -> Project {
    let project = chain(probe);
    std::fs::create_dir(project.path("far")).unwrap();
    std::fs::rename(project.path("b.fmu"), project.path("far/kept.fmu")).unwrap();
    via(&project, "exec adioss host --fmu far/kept.fmu --log far/log").adioss(DESCRIBE).exits(0);
    give(&project, "b", "host: [./via]");
    project
}

#[test]
fn the_customer_needs_no_binary_and_gets_none() {
    let probe = Probe::lag().model_exchange().file("resources/recipe.txt", "secret-recipe", 0o644);
    let project = served(&probe);
    assert_eq!(table(&project), table(&chain(&probe)));
    give(&project, "b", "update: {parameters: {tau: 2}}").write("w.yaml", project.read("w.yaml") + "doe: {block: 1}\n");
    assert_eq!(diagnosis(project.edit("w.yaml", "step: 0.1}", "step: 0.01}"), "")["culprits"], json!(["b"]));
    assert!(
        project.read("adioss-out/bundles/b-bundle/README.txt").contains(&Digest::of_bytes(&probe.bytes()).to_string())
    );
    assert_eq!(files_with(&project, "", "secret-recipe"), [project.path("far/kept.fmu")]);

    project.adioss("describe -o a.fmu -- ./via").exits(2).says(&["a.fmu exists"]);
    project.adioss("describe -o d.fmu -- false").exits(4).says(&["cannot reach its host"]);
    project.edit("w.yaml", ", host: [./via]", "").adioss("check w.yaml").exits(2).says(&["give its module the `host`"]);
}

#[test]
fn a_description_without_a_hash_runs_with_a_warning() {
    let project = served(&Probe::gain().start("gain", 2.0));
    project.write("b.fmu", Probe::gain().start("gain", 2.0).edit_entries(std::env::consts::DLL_SUFFIX, "").bytes());
    project.adioss("check w.yaml").exits(0).says(&["has no hash"]);
    assert_eq!(out(&project, ""), 2.0);
}

#[test]
fn the_gate_names_a_silent_update() {
    let project = served(&Probe::gain());
    project.seal().adioss("baseline w.yaml").exits(0);
    project.adioss("regress w.yaml").exits(0);

    // Also one that changes no result.
    project.write("far/kept.fmu", rebuilt(Probe::gain(), "silent").bytes());
    let report = project.adioss("regress w.yaml --json").exits(1).says(&["was replaced on its host"]).json();
    assert_eq!(report["failure"]["module"], "b");
    project.adioss("run w.yaml").exits(4).says(&["b was replaced on its host", "adioss describe"]);
    project.adioss(DESCRIBE).exits(0).says(&["and no longer"]);
    project.adioss("regress w.yaml").exits(0);

    project.write("far/kept.fmu", Probe::gain().hidden_gain(1.1).bytes()).adioss(DESCRIBE).exits(0);
    let report = project.adioss("regress w.yaml --json").exits(1).says(&["b has been updated"]).json();
    assert_eq!((&report["verdict"], &report["culprits"]), (&json!("inconclusive"), &json!([])));

    via(project.write("far/old.fmu", Probe::gain().bytes()), "exec adioss host --fmu far/old.fmu --fmu far/kept.fmu");
    assert_eq!(project.adioss("regress w.yaml --json").exits(1).json()["culprits"], json!(["b"]));
}

#[test]
fn a_version_that_is_not_served_is_no_evidence() {
    let project = served(&Probe::gain());
    project.write("new.fmu", rebuilt(Probe::gain(), "new").bytes());
    give(&project, "b", "update: {fmu: new.fmu}");
    for command in ["diagnose w.yaml", "accept w.yaml --module b --candidate new.fmu"] {
        project.adioss(command).exits(4).says(&["its host"]);
    }
}

#[test]
fn the_log_and_the_paths_stay_with_the_supplier() {
    let failed = |probe: Probe, code: i32| {
        let project = served(&probe);
        let ran = project.adioss("run w.yaml --fmu-log heard --timeout 5").exits(code);
        (ran.stdout + &ran.stderr + &project.read("heard"), project.read("far/log"))
    };
    let (heard, kept) = failed(Probe::gain().logs().prints().fault(Fault::Error, 0.5), 3);
    for line in ["y at time", "printed by the probe", "fault at time"] {
        assert!(kept.contains(line) && !heard.contains(line), "{line}: {heard}");
    }
    let (heard, kept) = failed(Probe::gain().bundled_gain(2.0).edit_entries("libbundled", "libother"), 3);
    assert!(kept.contains("libbundled") && !heard.contains("libbundled") && !heard.contains("far/"), "{heard}");
    let (heard, _) = failed(Probe::gain().first_runs("echo No licence at 27000@acme >&2").fault(Fault::Error, 0.5), 3);
    assert!(!heard.contains("acme"), "{heard}");

    let project = served(&Probe::gain());
    std::fs::remove_file(project.path("far/kept.fmu")).unwrap();
    assert!(!project.adioss("run w.yaml").exits(4).stderr.contains("kept.fmu"));
    assert!(project.read("far/log").contains("kept.fmu"));
}

#[test]
fn check_refuses_what_the_host_would() {
    for (from, to, message) in [
        ("kpis:", "record: [b.x]\nkpis:", "`b.x` cannot be read"),
        ("[./via]", "[./via], parameters: {string_set: table.txt}", "`b.string_set` cannot be set"),
        ("[./via]", "[./via], env: {A: b}", "takes no `env`"),
        ("[./via]", "[./via], files: [a.fmu]", "takes no `files`"),
    ] {
        let project = served(&Probe::lag().model_exchange().all_types());
        project.edit("w.yaml", from, to).adioss("check w.yaml").exits(2).says(&[message]);
    }
}

struct Unheard;

impl Log for Unheard {
    fn line(&self, _: Severity, text: &str) {
        panic!("the customer heard {text:?}");
    }

    fn traces(&self) -> bool {
        true
    }
}

/// A client that has skipped the checks of a workflow.
fn instance(project: &Project, edit: impl FnOnce(&mut Setup)) -> Result<Box<dyn Model>, ModelError> {
    let mut setup = Setup {
        name: "b".into(),
        interface: Interface::ModelExchange,
        parameters: vec![("gain".into(), fmu::Value::Real(2.0))],
        inputs: vec!["u".into()],
        outputs: vec!["y".into()],
        start: 0.0,
        stop: 1.0,
        rollback: false,
        solver: Default::default(),
    };
    edit(&mut setup);
    let (fmu, folder) = (Fmu::open(&project.path("b.fmu")).unwrap(), project.path(""));
    let host = HostCommand { words: vec!["./via".into()], folder: folder.display().to_string() };
    let (files, paths, env) = Default::default();
    let source = Hosted { fmu: &fmu, files: &files, paths: &paths, env, signs: Arc::new(|_| ()) };
    source.instantiate(&setup, Place { folder: &folder, log: Arc::new(Unheard), own_process: Some(host.command()) })
}

#[test]
fn the_host_itself_gives_only_outputs() {
    let project = served(&Probe::lag().model_exchange().all_types().logs());
    let text = || fmu::Value::Text("table.txt".into());
    let refusal = |edit: &dyn Fn(&mut Setup)| instance(&project, edit).err().unwrap().to_string();
    assert!(refusal(&|setup| setup.outputs.push("x".into())).contains("gives only outputs"));
    assert!(refusal(&|setup| setup.outputs.push("tau".into())).contains("gives only outputs"));
    assert!(refusal(&|setup| setup.inputs.push("x".into())).contains("no input"));
    assert!(refusal(&|setup| setup.inputs.push("string_in".into())).contains("takes no text"));
    assert!(refusal(&|setup| setup.parameters.push(("string_set".into(), text()))).contains("takes no text"));

    let mut model = instance(&project, |_| ()).unwrap();
    model.leave_initialisation(&mut [0.0], &mut Texts::default()).unwrap();
    model.start(&mut [0.0], &mut Texts::default()).unwrap();
    assert_eq!(model.get("gain"), Ok(fmu::Value::Real(2.0)));
    assert!(model.get("x").is_err() && model.get("tau").is_err() && model.states().is_err());
    assert!(model.tune(&[("string_in".into(), text())]).unwrap_err().to_string().contains("takes no text"));
}

#[test]
fn the_host_refuses_other_files_and_long_messages() {
    let project = served(&Probe::gain());
    let (kept, other) = (Digest::of_bytes(&Probe::gain().bytes()), Digest::of_file(&project.path("a.fmu")).unwrap());
    let start = |fmu: Digest, files: &[(&str, Digest)], env: &[(&str, &str)]| {
        let (mut bytes, files, env) =
            (Vec::new(), BTreeMap::from_iter(files.iter().copied()), BTreeMap::from_iter(env.iter().copied()));
        Sender::new(&mut bytes).send(&(1_u8, fmu, Interface::CoSimulation, files, env), &[]).unwrap();
        bytes
    };
    for (order, logged) in [
        (start(other, &[], &[]), "an FMU that is not served"),
        (start(kept, &[("map.txt", other)], &[]), "asked for `files` or `env`"),
        (start(kept, &[], &[("A", "b")]), "asked for `files` or `env`"),
        (u32::MAX.to_le_bytes().to_vec(), "the limit is"),
    ] {
        let mut server = project.command("host --fmu far/kept.fmu --log refusals");
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut requests, mut replies) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        Sender::new(&mut requests).send(&format!("{} (protocol 4)", env!("CARGO_PKG_VERSION")), &[]).unwrap();
        project.write("refusals", "");
        requests.write_all(&order).unwrap();
        // It ends by itself, though its client stays.
        replies.read_to_end(&mut Vec::new()).unwrap();
        server.wait().unwrap();
        assert!(project.read("refusals").contains(logged), "{}", project.read("refusals"));
    }
}
