//! FMI 1 Co-Simulation, on the tank of `fmus/probe/fmi1.c`.

use super::table;
use crate::probe::{Probe, with_fmi1};
use crate::support::Project;

const TANK: &str = r#"<fmiModelDescription fmiVersion="1.0" modelName="Tank" modelIdentifier="tank" guid="{tank}"
    numberOfContinuousStates="1" numberOfEventIndicators="0">
  <TypeDefinitions>
    <Type name="Length"><RealType unit="m"/></Type>
    <Type name="Mode"><EnumerationType><Item name="summer"/><Item name="winter"/></EnumerationType></Type>
  </TypeDefinitions>
  <DefaultExperiment stopTime="2"/>
  <ModelVariables>
    <ScalarVariable name="inflow" valueReference="0" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="open" valueReference="0" causality="input" variability="discrete"><Boolean start="true"/></ScalarVariable>
    <ScalarVariable name="level" valueReference="1" causality="output"><Real declaredType="Length"/></ScalarVariable>
    <ScalarVariable name="was_open" valueReference="0" causality="output" alias="alias"><Boolean/></ScalarVariable>
    <ScalarVariable name="full" valueReference="1" causality="output"><Boolean/></ScalarVariable>
    <ScalarVariable name="season" valueReference="0" causality="output" alias="alias"><Enumeration declaredType="Mode"/></ScalarVariable>
    <ScalarVariable name="gain" valueReference="2" variability="parameter"><Real start="1"/></ScalarVariable>
    <ScalarVariable name="level0" valueReference="3" variability="parameter" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="stop" valueReference="4" variability="parameter"><Real/></ScalarVariable>
    <ScalarVariable name="mode" valueReference="0" variability="parameter"><Enumeration declaredType="Mode" start="1"/></ScalarVariable>
  </ModelVariables>
  <Implementation><CoSimulation_StandAlone>
    <Capabilities canHandleVariableCommunicationStepSize="true"/>
  </CoSimulation_StandAlone></Implementation>
</fmiModelDescription>"#;

const UNUSUAL: &str = r#"
    <ScalarVariable name="depth" valueReference="1" causality="output" alias="negatedAlias"><Real/></ScalarVariable>
    <ScalarVariable name="has_room" valueReference="1" causality="output" alias="negatedAlias"><Boolean/></ScalarVariable>
    <ScalarVariable name="loss" valueReference="2" variability="parameter" alias="negatedAlias"><Real start="-1"/></ScalarVariable>
    <ScalarVariable name="state" valueReference="0" causality="output"><String/></ScalarVariable>
  </ModelVariables>"#;

fn project(description: &str, workflow: &str) -> Project {
    let project = Project::new();
    project.write("fmus/tank.fmu", with_fmi1(description));
    project
        .write("w.yaml", format!("time: {{stop: 2, step: 0.5}}\n{}", workflow.replace("TANK", "fmu: fmus/tank.fmu")));
    project
}

#[test]
fn parameters_inputs_and_outputs_of_each_type_arrive_in_any_process() {
    for keys in ["", ", isolate: true"] {
        let workflow = format!(
            "modules: {{t: {{TANK, parameters: {{gain: 2, level0: 1, inflow: 1, mode: winter}}{keys}}}}}\n\
             scenarios: {{s: {{inputs: valve.csv}}}}\nconnections: [inputs.open -> t.open]"
        );
        let project = project(TANK, &workflow);
        let run = table(project.write("valve.csv", "time,open\n0,1\n0.5,0\n1,1\n2,1\n"), "");
        assert_eq!(run["t.level"], [1.0, 2.0, 2.0, 3.0, 4.0]);
        assert_eq!(run["t.was_open"], [1.0, 1.0, 0.0, 1.0, 1.0]);
        assert_eq!(run["t.full"], [0.0, 0.0, 0.0, 1.0, 1.0]);
        assert_eq!(run["t.season"], [2.0; 5]);
    }
}

#[test]
fn a_negated_alias_is_set_and_read_with_the_other_sign() {
    let description = TANK.replace("</ModelVariables>", UNUSUAL);
    let project = project(&description, "modules: {t: {TANK, parameters: {loss: -2, inflow: 1}}}");
    let run = table(&project, "");
    assert_eq!(run["t.level"], [0.0, 1.0, 2.0, 3.0, 4.0]);
    assert_eq!(run["t.depth"], [0.0, -1.0, -2.0, -3.0, -4.0]);
    assert_eq!(run["t.has_room"], [1.0, 1.0, 1.0, 0.0, 0.0]);
    assert!(project.read("t.csv").lines().last().unwrap().contains("full"));
}

#[test]
fn a_loop_with_a_later_version_starts_from_the_initialised_level() {
    let workflow = "modules: {t: {TANK, parameters: {level0: 8}}, c: {fmu: c.fmu, parameters: {gain: -1}}}\n\
                    connections: [t.level -> c.u, c.y -> t.inflow]";
    let project = project(&TANK.replace("</ModelVariables>", UNUSUAL), workflow);
    let run = table(project.write("c.fmu", Probe::gain().fmi3().bytes()), "");
    assert_eq!((run["c.y"][0], &run["t.level"][..2]), (-8.0, &[8.0, 4.0][..]));
}

#[test]
fn an_update_is_diagnosed_and_a_failure_has_the_fmus_words() {
    let workflow = "modules: {t: {TANK, parameters: {inflow: 1}, update: {parameters: {gain: 2}}}}\n\
                    kpis: {level: {value: final(t.level), tolerance: 1%}}";
    let project = project(TANK, workflow);
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"][0], "t");
    project.edit("w.yaml", "inflow: 1", "inflow: 100");
    project.adioss("run w.yaml").exits(3).says(&["fmiDoStep", "level overflows at 1 s"]);
    project.edit("w.yaml", "inflow: 100", "stop: 1").adioss("check w.yaml").exits(2).says(&["the FMU calculates it"]);
}

#[test]
fn it_is_inspected_without_a_fault_and_drafted_from_osp() {
    let project = project(TANK, "");
    let ran = project.adioss("inspect fmus/tank.fmu").exits(0).says(&["1.0", "level0", "Co-Simulation"]);
    assert_eq!(ran.stderr, "");
    let system = r#"<OspSystemStructure version="0.1"><BaseStepSize>0.5</BaseStepSize><Simulators>
        <Simulator name="t" source="fmus/tank.fmu"><InitialValues>
        <InitialValue variable="inflow"><Real value="3"/></InitialValue></InitialValues></Simulator>
        </Simulators></OspSystemStructure>"#;
    project.write("OspSystemStructure.xml", system).adioss("init OspSystemStructure.xml -o w.yaml --force").exits(0);
    assert_eq!(table(&project, "")["t.level"][..3], [0.0, 1.5, 3.0]);
}
