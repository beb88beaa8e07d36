//! Each expected value is worked out by hand from the rules of SSP. A probe gives `y = gain * u + offset`.

use std::io::{Cursor, Write};

use crate::probe::Probe;
use crate::support::{Project, assert_close};

fn ssd(system: &str) -> String {
    format!(
        r#"<SystemStructureDescription version="2.0" name="test">
<System name="root">{system}</System>
<Units><Unit name="dozen m"><BaseUnit m="1" factor="12"/></Unit></Units>
<DefaultExperiment startTime="0" stopTime="0.5"/>
</SystemStructureDescription>"#
    )
}

fn elements(elements: &[String]) -> String {
    format!("<Elements>{}</Elements>", elements.concat())
}

fn component(name: &str, inner: &str) -> String {
    format!(r#"<Component name="{name}" source="resources/the%20gain.fmu">{inner}</Component>"#)
}

/// From `name kind [unit]`.
fn connectors(connectors: &[&str]) -> String {
    let one = |text: &&str| {
        let parts: Vec<&str> = text.splitn(3, ' ').chain([""]).collect();
        format!(r#"<Connector name="{}" kind="{}"><Real unit="{}"/></Connector>"#, parts[0], parts[1], parts[2])
    };
    format!("<Connectors>{}</Connectors>", connectors.iter().map(one).collect::<String>())
}

/// From `element.connector element.connector`, and the rest of the tag.
fn connections(connections: &[(&str, &str)]) -> String {
    let one = |(ends, rest): &(&str, &str)| {
        let ends: Vec<&str> = ends.split([' ', '.']).collect();
        let [a, b, c, d] = ends[..] else { panic!() };
        format!(
            r#"<Connection startElement="{a}" startConnector="{b}" endElement="{c}" endConnector="{d}" {rest}</Connection>"#
        )
    };
    format!("<Connections>{}</Connections>", connections.iter().map(one).collect::<String>())
}

/// From `name value [unit]`.
fn set(parameters: &[&str]) -> String {
    let one = |text: &&str| {
        let parts: Vec<&str> = text.split(' ').chain([""]).collect();
        format!(r#"<Parameter name="{}"><Real value="{}" unit="{}"/></Parameter>"#, parts[0], parts[1], parts[2])
    };
    format!("<ParameterSet><Parameters>{}</Parameters></ParameterSet>", parameters.iter().map(one).collect::<String>())
}

fn bind(parameters: &[&str]) -> String {
    format!(
        "<ParameterBindings><ParameterBinding><ParameterValues>{}</ParameterValues></ParameterBinding></ParameterBindings>",
        set(parameters)
    )
}

fn package(system: &str, more: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let own = [("SystemStructure.ssd", ssd(system).into_bytes()), ("resources/the gain.fmu", Probe::gain().bytes())];
    for (name, bytes) in own.iter().chain(more) {
        zip.start_file(
            *name,
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )
        .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[track_caller]
fn assert_outputs(project: &Project, flags: &str, expected: &[(&str, f64)]) {
    project.adioss(&format!("run workflow.yaml -o out.csv {flags}")).exits(0);
    let table = project.csv("out.csv");
    assert_eq!(table["time"].last(), Some(&0.5));
    expected.iter().for_each(|(name, value)| assert_close(*table[name].last().unwrap(), *value, 1e-12));
}

#[test]
fn connections_pass_through_nested_systems_with_their_units_and_transformations() {
    let inner = connectors(&["in input cm", "out output"])
        + &elements(&[component("a", &connectors(&["u input mm"]))])
        + &connections(&[(".in a.u", r#"><LinearTransformation offset="5"/>"#), (".out a.y", ">")]);
    let system = elements(&[
        component("a", &(connectors(&["y output dozen m"]) + &bind(&["offset 2"]))),
        format!(r#"<System name="sub">{inner}</System>"#),
        component("b", ""),
        component("c", &connectors(&["u input kg"])),
    ]) + &connections(&[
        ("a.y sub.in", r#"><LinearTransformation factor="0.5" offset="1"/>"#),
        ("b.u sub.out", r#"><LinearTransformation factor="-1"/>"#),
        ("a.y c.u", r#"suppressUnitConversion="true">"#),
    ]);
    let project = Project::new();
    project.write("s.ssp", package(&system, &[])).adioss("init s.ssp").exits(0).says(&["`sub.a` is the module sub_a"]);
    std::fs::remove_file(project.path("s.ssp")).unwrap();
    // 2 dozen metres are 2400 cm; half of that plus 1 is 1201 cm, or 12010 mm; plus 5.
    assert_outputs(&project, "", &[("sub_a.y", 12015.0), ("b.y", -12015.0), ("c.y", 2.0)]);
}

#[test]
fn outer_and_later_bindings_prevail_after_prefix_mapping_and_units() {
    let inner = connectors(&["level parameter"])
        + &bind(&["a.offset 2", "b.offset 3"])
        + &elements(&["a", "b", "c"].map(|name| component(name, &bind(&["offset 1", "u 1"]))))
        + &connections(&[(".level c.gain", r#"><LinearTransformation factor="10"/>"#)]);
    let system = bind(&["sub.a.offset 4", "d.offset 5", "sub.level 7", "sub.typo 1"])
        + r#"<ParameterBindings><ParameterBinding source="resources/p.ssv" prefix="my."><ParameterMapping source="resources/p.ssm"/></ParameterBinding></ParameterBindings>"#
        + &elements(&[
            format!(r#"<System name="sub">{inner}</System>"#),
            component("d", &connectors(&["offset parameter m"])),
        ]);
    let mapping = r#"<ParameterMapping><MappingEntry source="my.length" target="d.offset"><LinearTransformation factor="2" offset="1"/></MappingEntry></ParameterMapping>"#;
    let files =
        [("resources/p.ssv", set(&["length 3 km", "d.gain 9"]).into_bytes()), ("resources/p.ssm", mapping.into())];
    let project = Project::new();
    project.write("s.ssp", package(&system, &files)).adioss("init s.ssp").exits(0).says(&["`sub.typo`"]);
    assert_outputs(&project, "", &[("a.y", 5.0), ("b.y", 4.0), ("c.y", 71.0), ("d.y", 6001.0)]);
}

#[test]
fn a_description_on_disk_may_include_a_package() {
    let inner = connectors(&["out output"])
        + &elements(&[component("a", &bind(&["offset 1"]))])
        + &connections(&[("a.y .out", ">")]);
    let included = format!(
        r#"<Component name="sub" type="application/x-ssp-package" source="in.ssp">{}</Component>"#,
        bind(&["a.offset 2"])
    );
    let project = Project::new();
    project.write("s/s.ssd", ssd(&(elements(&[included, component("b", "")]) + &connections(&[("sub.out b.u", ">")]))));
    project
        .write("s/in.ssp", package(&inner, &[]))
        .write("s/resources/the gain.fmu", Probe::gain().start("gain", 3.0).bytes());
    project.adioss("init s/s.ssd").exits(0);
    assert_outputs(&project, "", &[("b.y", 6.0)]);
}

#[test]
fn a_second_system_gives_the_updates() {
    let system = |parameters: &[&str]| elements(&[component("a", &bind(parameters)), component("b", "")]);
    let project = Project::new();
    project.write("old.ssp", package(&system(&["offset 1", "u 2", "gain 5"]), &[]));
    project.write("new.ssp", package(&system(&["offset 3", "u 2"]), &[]));
    project.adioss("init old.ssp new.ssp").exits(0).says(&["1 update"]);
    assert_outputs(&project, "", &[("a.y", 11.0)]);
    assert_outputs(&project, "--update all", &[("a.y", 5.0)]);
    project.write("new.ssp", package(&(system(&[]) + &connections(&[("a.y b.u", ">")])), &[]));
    project
        .adioss("init old.ssp new.ssp --force")
        .exits(2)
        .says(&["only one of the two systems has the connection a.y -> b.u"]);
}

#[test]
fn what_cannot_be_kept_is_refused_by_name() {
    let pair = |wires: &[(&str, &str)]| {
        elements(&[component("a", &connectors(&["y output m"])), component("b", &connectors(&["u input kg"]))])
            + &connections(wires)
    };
    let only = |element: &str| elements(&[element.into()]);
    let circle = connectors(&["p inout", "q inout"]) + &connections(&[(".p .q", ">"), (".q .p", ">"), (".p a.u", ">")]);
    let swap = r#"><IntegerMappingTransformation><MapEntry source="1" target="2"/></IntegerMappingTransformation>"#;
    for (system, words) in [
        (pair(&[("a.y b.u", ">")]), "m does not convert to kg"),
        (pair(&[("a.y b.y", ">")]), "both give a value"),
        (pair(&[("a.y a.u", ">"), ("b.y a.u", ">")]), "`a.u` has two sources"),
        (pair(&[("a.y b.gain", ">")]), "only outputs to inputs"),
        (pair(&[("a.y b.gian", ">")]), "did you mean `gain`"),
        (pair(&[("b.y a.u", swap)]), "cannot map"),
        (pair(&[("b.y a.u", r#"startIndices="1">"#)]), "indices"),
        (pair(&[]) + &circle, "in a circle"),
        (pair(&[]) + &bind(&["a.gain 1,5"]), "cannot set `a.gain`: `1,5` is no Real"),
        (pair(&[]) + &bind(&["a.gain INF"]), "no infinity"),
        (only(r#"<SignalDictionaryReference name="bus"/>"#), "signal dictionary"),
        (only(r#"<Component name="a"/>"#), "no `source`"),
        (only(r#"<Component name="a" type="text/x-modelica" source="a.mo"/>"#), "text/x-modelica"),
        (only(r#"<Component name="a" source="file:///a.fmu"/>"#), "not a relative path"),
        (only(r#"<Component name="a" source="a.fmu"/>"#), "there is no file `a.fmu`"),
        (
            only(r#"<Component name="a" type="application/x-ssp-definition" source="SystemStructure.ssd"/>"#),
            "include itself",
        ),
    ] {
        let project = Project::new();
        project
            .write("s.ssp", package(&system, &[]))
            .adioss("init s.ssp")
            .exits(2)
            .says(&["SystemStructure.ssd, line 2", words]);
        assert!(!project.path("workflow.yaml").exists());
    }
}

#[test]
fn a_stop_time_that_is_of_no_use_is_replaced() {
    let project = Project::new();
    project.write("resources/the gain.fmu", Probe::gain().bytes());
    for stop in ["1e-320", "-1", "NaN", "0"] {
        project.write("s.ssd", ssd(&elements(&[component("a", "")])).replace("0.5", stop));
        project.adioss("init s.ssd --force").exits(0).says(&["stop time", "is a guess"]);
        project.adioss("check workflow.yaml").exits(0);
    }
}

#[test]
fn a_package_cannot_reach_a_file_outside_itself() {
    let project = Project::new();
    let outside = Probe::gain().write(project.path("outside.fmu"));
    let source = format!("../{}", outside.file_name().unwrap().display());
    project.write("s.ssp", package(&elements(&[format!(r#"<Component name="a" source="{source}"/>"#)]), &[]));
    let output = project.command("init s.ssp").envs(["TMPDIR", "TMP"].map(|name| (name, project.path("")))).output();
    crate::support::Ran::from(output.unwrap()).exits(2).says(&["outside the package"]);
}

#[test]
fn a_system_in_another_file_keeps_the_units_of_its_connectors() {
    let inner = connectors(&["out output km"])
        + &elements(&[component("a", &bind(&["offset 2"]))])
        + &connections(&[("a.y .out", ">")]);
    let import = |outer: &str| {
        let tag = r#"Component name="sub" type="application/x-ssp-definition" source="in.ssd""#;
        let parts =
            [format!("<{tag}>{}</Component>", connectors(&[outer])), component("b", &connectors(&["u input m"]))];
        let system = elements(&parts) + &connections(&[("sub.out b.u", ">")]);
        let project = Project::new();
        let ran = project.write("s.ssp", package(&system, &[("in.ssd", ssd(&inner).into())])).adioss("init s.ssp");
        (project, ran)
    };
    for outer in ["out output", "out output km"] {
        assert_outputs(&import(outer).0, "", &[("b.y", 2000.0)]);
    }
    import("out output mm").1.exits(2).says(&["`out` is in mm here, but in km inside"]);
}

#[test]
fn a_fragment_names_an_element_by_its_id() {
    let values = bind(&["offset 2"]).replace("<ParameterSet>", r#"<ParameterSet id="two">"#);
    let same_values = r##"<ParameterBindings><ParameterBinding source="#two"/></ParameterBindings>"##;
    let instance = |name: &str, source: &str, inner: &str| {
        format!(r#"<Component name="{name}" type="application/x-ssp-definition" source="{source}">{inner}</Component>"#)
    };
    let system = elements(&[
        format!(r#"<System name="left" id="axle">{}</System>"#, elements(&[component("a", &values)])),
        instance("right", "#axle", &bind(&["a.offset 3"])),
        instance("spare", "SystemStructure.ssd#axle", ""),
        component("b", same_values),
    ]);
    let project = Project::new();
    project.write("s.ssp", package(&system, &[])).adioss("init s.ssp").exits(0);
    assert_outputs(&project, "", &[("left_a.y", 2.0), ("right_a.y", 3.0), ("spare_a.y", 2.0), ("b.y", 2.0)]);
    for (system, words) in [
        (elements(&[instance("a", "#axle", "")]), "no `System` with the id `axle`"),
        (
            elements(&[format!(r#"<System name="s" id="s">{}</System>"#, elements(&[instance("a", "#s", "")]))]),
            "include itself",
        ),
    ] {
        project.write("s.ssp", package(&system, &[])).adioss("init s.ssp --force").exits(2).says(&["line 2", words]);
    }
}

#[test]
fn items_are_connected_only_where_their_numbers_agree() {
    let import = |items: &str, entries: &str| {
        let source = Probe::gain().all_types();
        let target = source.clone().edit(r#"<Item name="low" value="1"/><Item name="high" value="2"/>"#, items);
        let mapping = format!("><EnumerationMappingTransformation>{entries}</EnumerationMappingTransformation>");
        let system = elements(&["a", "b"].map(|name| format!(r#"<Component name="{name}" source="{name}.fmu"/>"#)))
            + &connections(&[("a.enumeration_out b.enumeration_in", &mapping)]);
        let files = [("a.fmu", source.bytes()), ("b.fmu", target.bytes())];
        Project::new().write("s.ssp", package(&system, &files)).adioss("init s.ssp")
    };
    let (swapped, renamed) =
        (r#"<Item name="high" value="1"/><Item name="low" value="2"/>"#, r#"<Item name="LO" value="1"/>"#);
    for entries in [r#"<MapEntry source="low" target="low"/>"#, ""] {
        import(swapped, entries).exits(2).says(&["`low` is 1 at the source, and `low` is 2 at the target"]);
    }
    import(renamed, r#"<MapEntry source="low" target="LO"/>"#).exits(0);
    import(renamed, r#"<MapEntry source="high" target="LO"/>"#).exits(2).says(&["cannot map"]);
}

#[test]
fn the_step_comes_from_a_tools_annotation_even_if_its_prefix_is_undeclared() {
    let project = Project::new();
    project.write("resources/the gain.fmu", Probe::gain().bytes());
    let system = ssd(&elements(&[component("a", "")]));
    for (annotation, step) in [
        (r#"<osp:Algorithm><osp:FixedStepAlgorithm baseStepSize="1e-2"/></osp:Algorithm>"#, "step: 0.01}"),
        (r#"<oms:FixedStepMaster x:y="z" stepSize="0.03333333333333333"/>"#, "step: 1/30}"),
    ] {
        let annotated =
            format!(r#""0.5"><Annotations><Annotation>{annotation}</Annotation></Annotations></DefaultExperiment>"#);
        project.write("s.ssd", system.replace(r#""0.5"/>"#, &annotated)).adioss("init s.ssd --force").exits(0);
        assert!(project.read("workflow.yaml").contains(step), "{step}");
        assert_outputs(&project, "", &[("a.y", 0.0)]);
    }
}
