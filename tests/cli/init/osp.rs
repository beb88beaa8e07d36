//! Each expected value is worked out by hand from what libcosim does. A probe gives `y = gain * u + offset`.

use crate::probe::Probe;
use crate::support::Project;

const SYSTEM: &str = r#"<OspSystemStructure xmlns="http://opensimulationplatform.com/MSMI/OSPSystemStructure" version="0.1">
<EndTime>2</EndTime><BaseStepSize>0.1</BaseStepSize>
<Simulators>
<Simulator name="a" source="fmus/the%20gain.fmu" stepSize="0.25"><InitialValues>
<InitialValue variable="u"><Real value="3"/></InitialValue>
<InitialValue variable="gain"><Real value="2"/></InitialValue></InitialValues></Simulator>
<Simulator name="b" source="proxyfmu://localhost?file=fmus/the gain.fmu"/>
<Simulator name="c.d" source="fmus/the gain.fmu"/>
</Simulators>
<Functions><LinearTransformation name="scale" factor="10" offset="1"/></Functions>
<Connections>
<VariableConnection><Variable simulator="b" name="u"/><Variable simulator="a" name="y"/></VariableConnection>
<SignalConnection><Variable simulator="b" name="y"/><Signal function="scale" name="in"/></SignalConnection>
<SignalConnection><Signal function="scale" name="out"/><Variable simulator="c.d" name="u"/></SignalConnection>
</Connections>
</OspSystemStructure>"#;

fn project(system: &str) -> Project {
    let project = Project::new();
    let probe = Probe::gain().inputs(1).unit("u", "m/s").unit("y", "km/h");
    project.write("system.xml", system).write("fmus/the gain.fmu", probe.bytes());
    project
}

#[test]
fn values_steps_and_functions_are_kept_and_no_unit_is_converted() {
    let project = project(SYSTEM);
    let notes = ["step of 0.25 s and gets 0.2 s", "not converted", "not through proxyfmu", "is the module c_d"];
    project.adioss("init system.xml -o w.yaml").exits(0).says(&notes);
    assert!(project.read("w.yaml").contains("    step: 0.2\n"));
    project.adioss("run w.yaml -o out.csv").exits(0);
    let table = project.csv("out.csv");
    assert_eq!(["time", "a.y", "b.y", "c_d.y"].map(|name| table[name][20]), [2.0, 6.0, 6.0, 61.0]);
}

#[test]
fn a_second_system_gives_the_updates() {
    let project = project(SYSTEM);
    project.write("new.xml", SYSTEM.replace(r#"value="2""#, r#"value="2.5""#));
    project.adioss("init system.xml new.xml -o w.yaml").exits(0).says(&["1 update"]);
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], serde_json::json!(["a"]));
}

#[test]
fn a_bond_of_nested_groups_connects_both_ways() {
    let project = Project::new();
    let port = |effort: &str, flow: &str| {
        format!(
            r#"<OspModelDescription><VariableGroups><LinearMechanicalPort name="shaft">
<Force name="f"><Variable ref="{effort}"/></Force><LinearVelocity name="v"><Variable ref="{flow}"/></LinearVelocity>
</LinearMechanicalPort></VariableGroups></OspModelDescription>"#
        )
    };
    project.write("one.fmu", Probe::lag().bytes()).write("one_OspModelDescription.xml", port("y", "u"));
    project.write("two.fmu", Probe::lag().bytes()).write("two_OspModelDescription.xml", port("u", "y"));
    project.write(
        "system.xml",
        r#"<OspSystemStructure><Simulators><Simulator name="a" source="one.fmu"/><Simulator name="b" source="two.fmu"/>
</Simulators><Connections><VariableGroupConnection><VariableGroup simulator="a" name="shaft"/>
<VariableGroup simulator="b" name="shaft"/></VariableGroupConnection></Connections></OspSystemStructure>"#,
    );
    project.adioss("init system.xml -o w.yaml").exits(0).says(&["2 connections"]);
    assert!(project.read("w.yaml").contains("  - a.y -> b.u\n  - b.y -> a.u\n"));
    project.edit("two_OspModelDescription.xml", "</Force>", r#"<Variable ref="u2"/></Force>"#);
    project.adioss("init system.xml -o v.yaml").exits(2).says(&["line 2", "the group `f` has 1 variable"]);
    project.edit("two_OspModelDescription.xml", "shaft", "shafts");
    project.adioss("init system.xml -o v.yaml").exits(2).says(&["no variable group `shaft`; did you mean `shafts`"]);
}

#[test]
fn what_a_workflow_cannot_express_is_refused_at_its_line() {
    for (from, to, words) in [
        ("<LinearTransformation", "<Sum", "line 10: the function `scale` is a `Sum`"),
        (r#""b" name="u""#, r#""b" name="y""#, "line 12: cannot connect the output `b.y` to the output `a.y`"),
        (r#""b" name="u""#, r#""bb" name="u""#, "line 12: there is no simulator `bb`"),
        (r#""c.d" name="u""#, r#""b" name="u""#, "`b.u` has two sources"),
        (r#"variable="gain""#, r#"variable="gian""#, "line 6: cannot set `a.gian`"),
        (r#"value="2""#, r#"value="2,5""#, "`2,5` is no finite number"),
        ("fmus/the%20gain.fmu", "gone.fmu", "line 4: the simulator `a`: there is no file `gone.fmu`"),
        ("<Functions>", "<Scenario/><Functions>", "line 10: `Scenario` is not part"),
        (r#"name="in""#, r#"name="input""#, "needs one variable at `in`"),
        (">0.1<", ">0<", "must be above 0"),
    ] {
        assert!(SYSTEM.contains(from), "{from}");
        let project = project(&SYSTEM.replace(from, to));
        project.adioss("init system.xml -o w.yaml").exits(2).says(&[words]);
        assert!(!project.path("w.yaml").exists());
    }
}

#[test]
fn steps_that_meet_only_now_and_then_are_said_to_give_other_results() {
    for (step, differs) in [(0.3, true), (0.4, false)] {
        let project = project(
            &SYSTEM
                .replace(r#"<Simulator name="b""#, &format!(r#"<Simulator stepSize="{step}" name="b""#))
                .replace(">2<", ">2.4<"),
        );
        assert_eq!(
            project.adioss("init system.xml -o w.yaml").exits(0).stdout.contains("differ from libcosim's"),
            differs
        );
    }
}
