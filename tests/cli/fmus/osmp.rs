//! OSMP's messages, on the FMU of `fmus/probe/osmp.c`.

use serde_json::json;

use super::table;
use crate::probe::with_source;
use crate::support::Project;

const ROLES: [&str; 3] = ["base.lo", "base.hi", "size"];

fn description() -> String {
    let mut variables = String::new();
    for (reference, (name, causality, start)) in
        [("In", "input", r#"start="0""#), ("Out", "output", "")].iter().flat_map(|it| [it; 3]).enumerate()
    {
        let role = ROLES[reference % 3];
        variables += &format!(
            r#"<ScalarVariable name="{name}.{role}" valueReference="{reference}" causality="{causality}" variability="discrete">
            <Integer {start}/><Annotations><Tool name="net.pmsf.osmp" xmlns:osmp="http://xsd.pmsf.net/OSISensorModelPackaging">
            <osmp:osmp-binary-variable name="{name}" role="{role}"/></Tool></Annotations></ScalarVariable>"#
        );
    }
    format!(
        r#"<fmiModelDescription fmiVersion="2.0" modelName="osmp" guid="x"><CoSimulation modelIdentifier="osmp"/>
        <ModelVariables>{variables}
        <ScalarVariable name="y" valueReference="0" causality="output"><Real/></ScalarVariable>
        <ScalarVariable name="gain" valueReference="1" causality="parameter" variability="fixed"><Real start="1"/></ScalarVariable>
        <ScalarVariable name="padding" valueReference="2" causality="parameter" variability="fixed"><Real start="0"/></ScalarVariable>
        </ModelVariables><ModelStructure><Outputs>
        <Unknown index="4"/><Unknown index="5"/><Unknown index="6"/><Unknown index="7"/>
        </Outputs></ModelStructure></fmiModelDescription>"#
    )
}

/// `a` sends the time to `b`, which adds the time and sends that to `c`.
fn chain(keys: [&str; 2]) -> Project {
    let ([a, b], project) = (keys, Project::new());
    let parts = ROLES.map(|role| format!("a.Out.{role} -> b.In.{role}")).join(", ");
    project.write("m.fmu", with_source("osmp", &description(), &[])).write(
        "w.yaml",
        format!(
            "time: {{stop: 4, step: 0.5}}\nconnections: [{parts}, b.Out -> c.In]\n\
             modules: {{a: {{fmu: m.fmu, {a}}}, b: {{fmu: m.fmu, {b}}}, c: {{fmu: m.fmu}}}}\n\
             kpis: {{y: {{value: final(c.y), tolerance: 0.1%}}, size: {{value: max(a.Out.size)}}}}\n"
        ),
    );
    project
}

#[test]
fn a_message_arrives_in_any_process_and_is_recorded_in_place_of_its_address() {
    for keys in [["", ""], ["isolate: true", ""], ["", "isolate: true"]] {
        let project = chain(keys);
        let table = table(&project, "");
        assert_eq!(table["c.y"], [0.0, 0.0, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5]);
        assert_eq!((table["a.Out.size"][1], table.names.iter().any(|name| name.contains("base"))), (8.0, false));
        // The bytes of the double 0.5.
        let bytes = "000000000000e03f";
        assert!(!project.read("t.csv").contains(bytes));
        project.write("w.yaml", project.read("w.yaml") + "record: [a.Out]\n").adioss("run w.yaml -o t.csv").exits(0);
        assert!(project.read("t.csv").contains(bytes));
    }
}

#[test]
fn a_message_outlasts_its_senders_buffer() {
    assert_eq!(table(&chain(["step: 0.125", "step: 1"]), "")["b.y"], [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 3.0]);
}

#[test]
fn an_update_is_replayed_on_the_messages() {
    let project = chain(["update: {fmu: same.fmu}", "update: {parameters: {gain: 2}}"]);
    project.write("same.fmu", with_source("osmp", &description(), &[("resources/note.txt", "rebuilt")]));
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["b"]));
    project.adioss("run adioss-out/bundles/b-bundle/workflow.yaml -o t.csv").exits(0);
    assert_eq!(project.csv("t.csv")["b.y"][8], 3.5);
    project
        .edit("w.yaml", "update: {parameters: {gain: 2}}", "")
        .adioss("accept w.yaml --module a --candidate same.fmu")
        .exits(0);
}

#[test]
fn a_change_in_every_message_is_not_taken_for_noise() {
    let project = chain(["update: {parameters: {gain: 2}}", "update: {parameters: {gain: 1.000001}}"]);
    project.edit("w.yaml", "step: 0.5", "step: 0.004");
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["a"]));
}

/// Two steps' messages are more than a run or a reader keeps in memory.
#[test]
fn large_messages_reach_a_slower_module_a_replay_and_a_file() {
    let project = chain(["parameters: {padding: 2.2e6}", "step: 1, update: {parameters: {gain: 2}}"]);
    project.edit("w.yaml", "stop: 4", "stop: 3").write("w.yaml", project.read("w.yaml") + "record: [b.Out]\n");
    let table = table(&project, "--checkpoint 0.01");
    assert_eq!((&table["b.y"][4..], table["c.y"][6]), (&[1.0, 1.0, 2.0][..], 3.0));
    // The bytes of the double 5.
    assert!(project.read("t.csv").contains("0000000000001440"));
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["b"]));
}

#[test]
fn init_imports_systems_that_connect_the_three_integers() {
    let each = |line: &str| ROLES.map(|role| line.replace("ROLE", role)).concat();
    let ssd = format!(
        r#"<SystemStructureDescription version="1.0" name="s"><System name="root"><Elements>
        <Component name="a" source="m.fmu"/><Component name="b" source="m.fmu"/></Elements><Connections>{}</Connections>
        </System><DefaultExperiment startTime="0" stopTime="1"/></SystemStructureDescription>"#,
        each(r#"<Connection startElement="a" startConnector="Out.ROLE" endElement="b" endConnector="In.ROLE"/>"#)
    );
    let osp = format!(
        r#"<OspSystemStructure><BaseStepSize>0.5</BaseStepSize><Simulators><Simulator name="a" source="m.fmu"/>
        <Simulator name="b" source="m.fmu"/></Simulators><Connections>{}</Connections></OspSystemStructure>"#,
        each(
            r#"<VariableConnection><Variable simulator="a" name="Out.ROLE"/><Variable simulator="b" name="In.ROLE"/></VariableConnection>"#
        )
    );
    for (file, text) in [("s.ssd", ssd), ("OspSystemStructure.xml", osp)] {
        let project = Project::new();
        project.write("m.fmu", with_source("osmp", &description(), &[])).write(file, text);
        project.adioss(&format!("init {file} -o w.yaml")).exits(0);
        assert!(!project.read("w.yaml").contains("# - inputs.In -> b.In"));
        let table = table(&project, "");
        assert_eq!(table["b.y"][2], table["time"][1]);
    }
}

#[test]
fn an_address_is_no_kpi_and_half_a_message_is_refused() {
    let project = chain(["", ""]);
    project.adioss("inspect m.fmu").exits(0);
    for part in ["base.lo", "base.hi"] {
        project.write("k.yaml", project.read("w.yaml").replace("Out.size)", &format!("Out.{part})")));
        project.adioss("check k.yaml").exits(2).says(&["needs a number"]);
    }
    project.write("m.fmu", with_source("osmp", &description().replacen(r#"role="base.hi""#, "", 1), &[]));
    project.adioss("check w.yaml").exits(2).says(&["the OSMP message `In` needs one integer each"]);
}
