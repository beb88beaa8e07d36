//! Terminals, and CAN by FMI-LS-BUS, on the FMUs of `fmus/probe/can.c`.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::table;
use crate::probe::with_source;
use crate::support::{Project, assert_close};

const TERMINALS: &str = "terminalsAndIcons/terminalsAndIcons.xml";
const MANIFEST: &str = "extra/org.fmi-standard.fmi-ls-bus/fmi-ls-manifest.xml";
const DURATION: f64 = 0.03125;
const WIRING: &str = "connections: [a.Can <-> bus.Node1, bus.Node2 <-> b.Can]";

/// A node with the terminal `Can`, or a bus with `Node1` and `Node2`. `edit` changes each of its files.
pub fn edited(kind: &str, edit: impl Fn(String) -> String) -> Vec<u8> {
    let (mut variables, mut terminals) = (String::new(), String::new());
    for (name, number) in if kind == "bus" { &["Node1", "Node2"][..] } else { &["Can"] }.iter().zip(1..) {
        let binary = r#"variability="discrete" mimeType="application/org.fmi-standard.fmi-ls-bus.can; version=&quot;1.0.0&quot;""#;
        variables += &format!(
            r#"<Binary name="{name}.Rx_Data" valueReference="{number}0" causality="input" clocks="{number}2" {binary}><Start value=""/></Binary>
            <Binary name="{name}.Tx_Data" valueReference="{number}1" causality="output" clocks="{number}3" {binary}/>
            <Clock name="{name}.Rx_Clock" valueReference="{number}2" causality="input" intervalVariability="triggered"/>
            <Clock name="{name}.Tx_Clock" valueReference="{number}3" causality="input" intervalVariability="countdown"/>"#
        );
        let members = ["Rx_Data", "Tx_Data", "Rx_Clock", "Tx_Clock"].map(|member| {
            format!(r#"<TerminalMemberVariable variableKind="signal" variableName="{name}.{member}" memberName="{member}"/>"#)
        });
        terminals += &format!(
            r#"<Terminal name="{name}" matchingRule="org.fmi-ls-bus.transceiver">{}</Terminal>"#,
            members.concat()
        );
    }
    for (name, reference, start) in
        [("cycle", 1, 0.25), ("offset", 2, 0.0), ("id", 3, 1.0), ("duration", 4, DURATION), ("jitter", 8, 0.0)]
    {
        variables +=
            &format!(r#"<Float64 name="{name}" valueReference="{reference}" causality="parameter" start="{start}"/>"#);
    }
    for (name, reference) in ["received", "times", "confirmed"].iter().zip(5..).filter(|_| kind != "bus") {
        variables += &format!(
            r#"<Float64 name="{name}" valueReference="{reference}" causality="output" variability="discrete"/>"#
        );
    }
    let description = format!(
        r#"<fmiModelDescription fmiVersion="3.0" modelName="{kind}" instantiationToken="{kind}">
        <CoSimulation modelIdentifier="can" hasEventMode="true" canHandleVariableCommunicationStepSize="true" canGetAndSetFMUState="true"/>
        <ModelVariables>{variables}</ModelVariables><ModelStructure/></fmiModelDescription>"#
    );
    let terminals = edit(format!("<fmiTerminalsAndIcons><Terminals>{terminals}</Terminals></fmiTerminalsAndIcons>"));
    let manifest = format!(r#"<fmiLayeredStandardManifest isBusSimulationFMU="{}"/>"#, kind == "bus");
    with_source("can", &edit(description), &[(TERMINALS, &terminals), (MANIFEST, &manifest)])
}

fn fmus() -> Project {
    let project = Project::new();
    project.write("a.fmu", edited("node", |text| text)).write("b.fmu", edited("node", |text| text));
    project.write("bus.fmu", edited("bus", |text| text));
    project
}

/// `a` sends every 0.25 s and `b` every 0.375 s, whose frames go first. The keys are those of `a`, `bus` and `b`.
fn network([a, bus, b]: [&str; 3]) -> Project {
    let project = fmus();
    let modules = format!(
        "  a: {{fmu: a.fmu, parameters: {{id: 2}}, {a}}}\n  bus: {{fmu: bus.fmu, {bus}}}\n  \
         b: {{fmu: b.fmu, parameters: {{cycle: 0.375}}, {b}}}\n"
    );
    let kpis = "kpis: {got: {value: final(b.received)}, times: {value: final(b.times), tolerance: 1%}}";
    project.write("w.yaml", format!("time: {{stop: 4, step: 0.5}}\n{WIRING}\n{kpis}\nmodules:\n{modules}"));
    project
}

/// When the frames of two nodes arrive, if each sends at `offset + k * cycle` and those of the second go first.
fn arrivals(senders: [[f64; 2]; 2]) -> [Vec<f64>; 2] {
    let (mut arrived, mut free) = ([Vec::new(), Vec::new()], 0.0_f64);
    while free < 5.0 {
        let due = [0, 1].map(|node| senders[node][0] + arrived[node].len() as f64 * senders[node][1]);
        // A frame that comes just as another ends is too late for the choice that is made then.
        let waits = due.map(|due| due < free);
        let node = usize::from(waits[1] || !waits[0] && due[1] <= due[0]);
        free = free.max(due[node]) + DURATION;
        arrived[node].push(free);
    }
    arrived
}

#[track_caller]
fn assert_arrivals(project: &Project, flags: &str, senders: [[f64; 2]; 2], every: usize) {
    let table = table(project, flags);
    for ([from, to], arrived) in [["a", "b"], ["b", "a"]].iter().zip(arrivals(senders)) {
        for (row, time) in table["time"].iter().enumerate().step_by(every) {
            let past: Vec<f64> = arrived.iter().copied().filter(|at| at <= time).collect();
            for column in [format!("{to}.received"), format!("{from}.confirmed")] {
                assert_eq!(table[&column][row], past.len() as f64, "{column} at {time} s\n{}", project.read("w.yaml"));
            }
            assert_close(table[&format!("{to}.times")][row], past.iter().sum(), 1e-12);
        }
    }
}

#[test]
fn frames_cross_a_bus_at_their_exact_times_and_in_order() {
    let project = network([""; 3]);
    assert_arrivals(&project, "", [[0.0, 0.25], [0.0, 0.375]], 1);
    assert!(!project.read("t.csv").contains("@ticks"));
    table(project.edit("w.yaml", "modules:", "record: [bus.*Data@ticks]\nmodules:"), "");
    // What the bus gives `b` in the first step: a confirmation, the frames 0 and 1 of `a`, and another confirmation.
    let (confirmed, frame) = ("200000000c00000001000000", "10000000110000000200000000000100");
    let listed = format!("0.03125={confirmed} 0.0625={frame}00 0.28125={frame}01 0.40625={confirmed}");
    assert!(project.read("t.csv").contains(&listed), "{}", project.read("t.csv"));
}

#[test]
fn neither_steps_nor_order_nor_processes_move_a_frame() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..10 {
        let senders = [(); 2].map(|()| [0..8, 5..20].map(|range| f64::from(random.random_range(range)) / 64.0));
        let [a, b] = [0, 1]
            .map(|it| format!("parameters: {{id: {}, offset: {}, cycle: {}}}", 2 - it, senders[it][0], senders[it][1]));
        let mut keys = || ["", "step: 1", "step: 0.1", "isolate: true"][random.random_range(0..4)];
        let mut modules = [("a", a), ("bus", "parameters: {}".into()), ("b", b)]
            .map(|(name, own)| format!("  {name}: {{fmu: {name}.fmu, {own}, {}}}\n", keys()));
        modules.rotate_left(random.random_range(0..3));
        let (step, every) = [(0.5, 2), (0.2, 5), (1.0, 1)][random.random_range(0..3)];
        let coupling = ["jacobi", "gauss-seidel"][random.random_range(0..2)];
        let project = fmus();
        project.write(
            "w.yaml",
            format!("time: {{stop: 4, step: {step}}}\ncoupling: {coupling}\n{WIRING}\nmodules:\n{}", modules.concat()),
        );
        assert_arrivals(&project, "", senders, every);
    }
}

#[test]
fn a_bus_whose_step_does_not_divide_the_run_loses_no_frame() {
    assert_arrivals(&network(["", "step: 1.5", ""]), "", [[0.0, 0.25], [0.0, 0.375]], 1);
}

#[test]
fn two_nodes_need_no_bus() {
    let project = network([""; 3]);
    project.edit("w.yaml", WIRING, "connections: [a.Can <-> b.Can]").edit("w.yaml", "  bus: {fmu: bus.fmu, }\n", "");
    let table = table(&project, "");
    assert_eq!((table["b.received"][1], table["b.times"][1], table["a.times"][2]), (3.0, 0.75, 1.125));
}

/// Each of two buses takes the other's confirmation for a frame, and confirms it.
#[test]
fn answers_without_end_in_one_instant_fail_the_run() {
    let project = network(["", "parameters: {duration: 0}", ""]);
    project.edit("w.yaml", "bus.Node2 <-> b.Can", "bus.Node2 <-> more.Node1, more.Node2 <-> b.Can");
    project.edit("w.yaml", "cycle: 0.375", "offset: 1");
    project.write("w.yaml", project.read("w.yaml") + "  more: {fmu: bus.fmu, parameters: {duration: 0}}\n");
    project.adioss("run w.yaml").exits(3).says(&["10000 times in one instant"]);
}

fn rebuild(project: &Project) -> &Project {
    project.write("bus-2.fmu", edited("bus", |text| text + " ")).write("b-2.fmu", edited("node", |text| text + " "))
}

#[test]
fn a_changed_cycle_time_is_named_and_its_bundle_shows_it() {
    for head in ["coupling: jacobi", "coupling: gauss-seidel\ndoe: {block: 1}"] {
        let project =
            network(["update: {parameters: {cycle: 0.21}}", "update: {fmu: bus-2.fmu}", "update: {fmu: b-2.fmu}"]);
        rebuild(&project).edit("w.yaml", "modules:", &format!("{head}\nmodules:"));
        let report = project.adioss("diagnose w.yaml --json --narrow").exits(0).json();
        assert_eq!((&report["verdict"], &report["culprits"]), (&json!("explained"), &json!(["a"])), "{report}");
        let whole = table(&project, "");
        project.adioss("run adioss-out/bundles/a-bundle/workflow.yaml -o alone.csv").exits(0);
        assert_eq!(project.csv("alone.csv")["a.times"], whole["a.times"]);
    }
}

#[test]
fn a_node_is_replayed_rolled_back_and_restarted_without_a_difference() {
    let project = network(["", "step: 1", "update: {fmu: b-2.fmu}"]);
    let report = rebuild(&project).adioss("accept w.yaml --module b --candidate b-2.fmu --json").json();
    for name in ["simulation", "repeatability", "state_saving"] {
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
        assert_eq!(check["passed"], true, "{report}");
    }
    project.edit("w.yaml", "modules:", "doe: {block: 1}\nmodules:");
    assert_arrivals(&project, "--doe --replay r.csv", [[0.0, 0.25], [0.0, 0.375]], 1);
}

#[test]
fn a_node_that_does_not_repeat_itself_is_told_from_those_that_get_its_frames_in_the_same_step() {
    let project = network(["", "update: {parameters: {duration: 0.05}}", ""]);
    // So narrow that the jitter cannot cancel the update's effect by chance.
    project.edit("w.yaml", "1%", "1e-7");
    let report = project.edit("w.yaml", "id: 2", "id: 2, jitter: 0.1").adioss("diagnose w.yaml --json").json();
    assert_eq!(report["unrepeatable"], json!(["a"]), "{report}");
}

#[test]
fn two_releases_differ_in_a_cycle_time_and_in_their_terminals() {
    let project = network([""; 3]);
    project.adioss("baseline w.yaml").exits(0);
    project.write("old.yaml", project.read("w.yaml")).edit("w.yaml", "id: 2", "id: 2, cycle: 0.21");
    assert_eq!(project.adioss("regress w.yaml --json").exits(1).json()["culprits"], json!(["a"]));
    project.edit("w.yaml", WIRING, "connections: [a.Can <-> b.Can]").edit("w.yaml", "  bus: {fmu: bus.fmu, }\n", "");
    project.edit("w.yaml", "{got: {value: final(b.received)}, ", "{").edit("w.yaml", "1%", "15%");
    let report = project.adioss("diagnose old.yaml w.yaml --json --ship ship.yaml").exits(0).json();
    assert_eq!(report["culprits"], json!(["a"]), "{report}");
    project.adioss("run ship.yaml").exits(0);
}

#[test]
fn init_joins_each_node_to_the_bus_or_two_nodes_to_each_other() {
    let project = fmus();
    project.adioss("inspect bus.fmu").exits(0).says(&["Terminals: Node1 and Node2"]);
    project.adioss("init . -o w.yaml").exits(0);
    assert!(
        project.read("w.yaml").contains("  - a.Can <-> bus.Node1\n  - b.Can <-> bus.Node2\n"),
        "{}",
        project.read("w.yaml")
    );
    assert!(!project.adioss("check w.yaml").exits(0).stderr.contains("unconnected"));
    std::fs::remove_file(project.path("bus.fmu")).unwrap();
    project.adioss("init . -o two.yaml").exits(0);
    assert!(project.read("two.yaml").contains("- a.Can <-> b.Can\n"));
    project.write("c.fmu", edited("node", |text| text)).adioss("init . -o three.yaml").exits(0);
    assert!(!project.read("three.yaml").contains("Can <->"), "{}", project.read("three.yaml"));
}

#[test]
fn terminals_that_do_not_match_are_refused() {
    let project = network([""; 3]);
    for (from, to, message) in [
        ("bus.can;", "bus.flexray;", "the MIME type of `a.Can.Rx_Data`"),
        ("1.0.0", "2.0.0", "the MIME type"),
        ("org.fmi-ls-bus.transceiver", "plug", "their matching rules are `plug` and"),
        (r#"memberName="Tx_Clock""#, r#"memberName="Clock""#, "needs a member `Clock`, which `bus.Node1` lacks"),
        (r#"variableName="Can.Tx_Data""#, r#"variableName="Can.Rx_Data""#, "the causality of"),
        (r#"variableName="Can.Tx_Data""#, r#"variableName="times""#, "the type of `a.times` is Float64"),
        (r#"variableName="Can.Tx_Data""#, r#"variableName="gone""#, "lists `gone`"),
        (r#"Terminal name="Can""#, r#"Terminal name="Can1""#, "a has no terminal `Can`; did you mean `Can1`?"),
        ("</Terminals>", "", "a.fmu: its terminalsAndIcons.xml cannot be used"),
    ] {
        project.write("a.fmu", edited("node", |text| text.replace(from, to)));
        project.adioss("check w.yaml").exits(2).says(&["w.yaml:2", message]);
    }
    let project = network([""; 3]);
    project
        .edit("w.yaml", "bus.Node2", "bus.Node1")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["`bus.Node1` is joined twice"]);
    project
        .edit("w.yaml", "a.Can <->", "a.Can ->")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["join it to another with `<->`"]);
}

#[test]
fn members_meet_by_name_or_by_position_and_flows_add_up_to_zero() {
    let member = |variable: &str, name: &str, kind: &str| {
        format!(r#"<TerminalMemberVariable variableName="{variable}" memberName="{name}" variableKind="{kind}"/>"#)
    };
    let run = |rule: &str, names: [&str; 2], kinds: [&str; 2], more: &str| {
        let project = Project::new();
        for (at, (module, variable)) in [("a", "y"), ("b", "u")].into_iter().enumerate() {
            let members = member(variable, names[at], kinds[at]) + [more, ""][at];
            let inner = format!(r#"<Terminal name="pin" matchingRule="{rule}">{members}</Terminal>"#);
            let xml =
                format!(r#"<t><Terminals><Terminal name="T" matchingRule="plug">{inner}</Terminal></Terminals></t>"#);
            let probe = if at == 0 { super::source() } else { crate::probe::Probe::gain() };
            project.write(&format!("{module}.fmu"), probe.file(TERMINALS, xml, 0o644).bytes());
        }
        project.write(
            "w.yaml",
            "time: {stop: 1, step: 1}\nmodules: {a: {fmu: a.fmu}, b: {fmu: b.fmu}}\nconnections: [b.T <-> a.T]",
        );
        (project.adioss("run w.yaml -o t.csv").code == 0).then(|| project.csv("t.csv")["b.y"][1])
    };
    let extra = member("gain", "extra", "signal");
    assert_eq!(run("plug", ["i", "i"], ["inflow", "outflow"], ""), Some(1.0));
    assert_eq!(run("sequence", ["i", "j"], ["inflow", "inflow"], ""), Some(-1.0));
    assert_eq!(run("bus", ["i", "i"], ["signal"; 2], &extra), Some(1.0));
    for rule in ["plug", "sequence"] {
        assert_eq!(run(rule, ["i", "i"], ["signal"; 2], &extra), None);
    }
    assert_eq!(run("bus", ["i", "j"], ["signal"; 2], ""), None);
}
