use super::*;
use crate::probe::Fault;

const ACCEPT: &str = "accept w.yaml --module tank --candidate new.fmu --json";

/// A folder that has nothing but the bundle, as its supplier would.
fn received(project: &Project, folder: &Value) -> Project {
    let supplier = Project::new();
    for file in std::fs::read_dir(project.path(folder.as_str().expect("no bundle"))).unwrap().flatten() {
        supplier.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    supplier
}

/// Follows the README's commands, and holds both runs to the bundle's tables.
#[track_caller]
fn assert_reproduces(supplier: &Project) {
    let readme = supplier.read("README.txt");
    let commands = readme.lines().filter_map(|line| line.strip_prefix("  adioss "));
    assert_eq!(commands.map(|command| supplier.adioss(command).code).collect::<Vec<_>>(), [0, 0, 1]);
    for (table, run) in [("expected.csv", "reference-run.csv"), ("actual.csv", "updated-run.csv")] {
        let (table, run) = (supplier.csv(table), supplier.csv(run));
        assert!(table.names.len() > 1);
        table.names.iter().for_each(|name| assert_eq!(table[name], run[name], "{name}"));
    }
}

#[test]
fn a_bundle_reproduces_the_difference_and_holds_nothing_of_the_others() {
    let project = plant();
    project.write("new.fmu", Probe::integrator().hidden_gain(1.1).only_above(2.0).bytes());
    project.edit("w.yaml", "high.csv}", "high.csv, parameters: {tank.x0: 5, pump.offset: 0.25}}");
    let supplier = received(&project, &project.adioss(ACCEPT).exits(1).json()["bundle"]);
    let mut files: Vec<_> =
        std::fs::read_dir(supplier.path("")).unwrap().flatten().map(|file| file.file_name()).collect();
    files.sort();
    let texts = ["README.txt", "actual.csv", "expected.csv", "inputs.csv", "workflow.yaml"];
    assert_eq!(files, [&texts[..4], &["reference.fmu", "updated.fmu"], &texts[4..]].concat());
    for text in texts.map(|file| supplier.read(file)) {
        let folder = project.path("").display().to_string();
        ["pump", "demand", "high", "level", "offset", &folder]
            .iter()
            .for_each(|word| assert!(!text.contains(word), "{word} in {text}"));
    }
    for (theirs, ours) in [("reference.fmu", "tank.fmu"), ("updated.fmu", "new.fmu")] {
        assert_eq!(std::fs::read(supplier.path(theirs)).unwrap(), std::fs::read(project.path(ours)).unwrap());
    }
    assert_eq!(supplier.csv("inputs.csv")["u"], [3.25; 41]);
    assert_number(&supplier.csv("expected.csv")["tank.y"][40].into(), 5.0 + 13.0);
    assert_number(&supplier.csv("actual.csv")["tank.y"][40].into(), 5.0 + 14.3);
    assert_reproduces(&supplier);
    assert_eq!(supplier.adioss("diagnose workflow.yaml --json").exits(0).json()["culprits"][0], "tank");
}

#[test]
fn each_culprit_of_the_vehicle_gets_one_and_the_innocent_none() {
    let project = Project::from_shipped("vehicle.yaml");
    project.edit("w.yaml", "stop: 596", "stop: 100").edit("w.yaml", "doe: {", "# {");
    let report = project.adioss("diagnose w.yaml --json").exits(0).json();
    assert_eq!(std::fs::read_dir(project.path("adioss-out/bundles")).unwrap().count(), 2);
    for culprit in ["battery", "motor"] {
        assert_reproduces(&received(&project, &report["modules"][culprit]["bundle"]));
    }
}

#[test]
fn it_keeps_renames_new_inputs_units_and_rates() {
    let project = plant();
    project.write("low.csv", "time,demand\n0,1\n4,2\n").write("pump.fmu", Probe::lag().unit("y", "m").bytes());
    project.write("tank.fmu", Probe::lag().unit("u", "m").bytes());
    project.write("new.fmu", Probe::lag().inputs(2).unit("u", "cm").rename("u", "time").rename("y", "x[1]").bytes());
    let update = "{fmu: new.fmu, rename: {u: time, y: 'x[1]'}, parameters: {tau: null, gain: 0.02}, connections: [inputs.demand -> tank.u2]}";
    project.edit("w.yaml", "tank.fmu}", &format!("tank.fmu, step: 0.2, parameters: {{tau: 2}}, update: {update}}}"));
    project.edit("w.yaml", "modules:", "coupling: gauss-seidel\nmodules:");
    let report = project.adioss("diagnose w.yaml --scenario low --json").exits(0).json();
    let supplier = received(&project, &report["modules"]["tank"]["bundle"]);
    assert_reproduces(&supplier);
    assert_number(&level(&report, "low")["reference"], supplier.csv("expected.csv")["tank.y"][40]);
    assert_number(&level(&report, "low")["updated"], supplier.csv("actual.csv")["tank.y"][40]);
}

#[test]
fn it_reproduces_a_crash() {
    let project = plant();
    project.write("new.fmu", Probe::integrator().fault(Fault::Crash, 3.0).bytes());
    let supplier = received(&project, &project.adioss(ACCEPT).exits(1).json()["bundle"]);
    assert!(supplier.read("README.txt").contains("At 3 s the new version"));
    supplier.adioss("run workflow.yaml").exits(0);
    supplier.adioss("run workflow.yaml --update all").exits(3).says(&["at 3 s"]);
}

#[test]
fn a_modules_name_stays_a_name() {
    let project = plant();
    let name = r"/\ $(x) <b>: #1";
    let workflow =
        PLANT.replace("  tank:", &format!("  '{name}':")).replace("pump.y -> tank.u", &format!("'pump.y -> {name}.u'"));
    project.write("w.yaml", workflow.replace("final(tank.y)", &format!("'final(`{name}.y`)'")));
    project.adioss("baseline w.yaml").exits(0);
    let report = regress(project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes()), "", 1);
    let folder = &report["modules"][name]["bundle"];
    assert_eq!(project.path(folder.as_str().unwrap()).parent().unwrap(), project.path("adioss-out/bundles"));
    assert_reproduces(&received(&project, folder));
}

#[test]
fn an_old_bundle_goes_unless_it_is_in_use_and_the_users_files_stay() {
    let project = approved_plant();
    regress(project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes()), "", 1);
    let file = |name: &str| format!("adioss-out/bundles/tank-bundle/{name}");
    project.write(&file("notes.txt"), "mine");
    project.adioss(&format!("diagnose {}", file("workflow.yaml"))).exits(0);
    assert!(project.path(&file("updated.fmu")).exists());
    regress(project.write("tank.fmu", Probe::integrator().bytes()), "", 0);
    assert!(!project.path(&file("updated.fmu")).exists() && !project.path(&file("README.txt")).exists());
    assert_eq!(project.read(&file("notes.txt")), "mine");
}

#[test]
fn it_keeps_every_type_of_input_and_parameter_and_the_solver() {
    let project = plant();
    let kinds = ["uint64", "boolean", "string", "enumeration"];
    let wires = kinds.map(|kind| format!("\n  - pump.{kind}_out -> tank.{kind}_in")).concat();
    let values = r#"uint64_in: 18446744073709551615, boolean_in: true, string_in: '=1, "é"', enumeration_in: high"#;
    let settings = "solver: {method: stiff}, parameters: {string_set: 'null', enumeration_set: high, x0: 1e-300}";
    project.edit("w.yaml", "connections:", &format!("connections:{wires}"));
    project.edit("w.yaml", "pump.fmu}", &format!("pump.fmu, parameters: {{{values}}}}}"));
    project.edit("w.yaml", "tank.fmu}", &format!("tank.fmu, {settings}}}"));
    let tank = Probe::integrator().fmi3().all_types().model_exchange();
    project.write("pump.fmu", Probe::gain().fmi3().all_types().bytes()).write("tank.fmu", tank.bytes());
    project.adioss("baseline w.yaml").exits(0);
    assert_eq!(regress(project.seal(), "", 0)["cost"]["runs"], 0.0);
    let report = regress(project.write("tank.fmu", tank.hidden_gain(1.1).bytes()), "", 1);
    let supplier = received(&project, &report["modules"]["tank"]["bundle"]);
    supplier.adioss("run workflow.yaml -o run.csv").exits(0);
    supplier.adioss("compare expected.csv run.csv --tolerance 0").exits(0);
    let last_row = supplier.read("run.csv").lines().last().unwrap().to_owned();
    for value in ["18446744073709551615", r#"=1, ""é"""#] {
        assert_eq!(last_row.matches(value).count(), 2, "{value} is not both input and output in {last_row}");
    }
    assert!(supplier.read("workflow.yaml").contains("stiff"));
}

#[test]
fn it_holds_no_other_authors_fmu_and_says_when_the_versions_part() {
    let by = |author: &str, probe: Probe| probe.edit("modelName=", &format!(r#"author="{author}" modelName="#)).bytes();
    for (author, is_included) in [("First", true), ("Second", false)] {
        let project = plant();
        project.write("tank.fmu", by("First", Probe::integrator()));
        project.write("new.fmu", by(author, Probe::integrator().hidden_gain(1.1).only_from(2.0)));
        project.adioss("accept w.yaml --module tank --candidate new.fmu").exits(1);
        assert_eq!(project.path("adioss-out/bundles/tank-bundle/reference.fmu").exists(), is_included);
        let readme = project.read("adioss-out/bundles/tank-bundle/README.txt");
        assert!(readme.contains("part at 2.1 s"), "{readme}");
        let run = |line: &str| {
            project.command(line).current_dir(project.path("adioss-out/bundles/tank-bundle")).status().unwrap().code()
        };
        let codes: Vec<_> = readme.lines().filter_map(|line| line.strip_prefix("  adioss ")).map(run).collect();
        assert_eq!(codes, [Some(0), Some(0), Some(1)][usize::from(!is_included)..]);
    }
}

/// Every file of the bundles, with its name, as one text.
fn bundled(project: &Project) -> String {
    let files = walkdir::WalkDir::new(project.path("adioss-out/bundles")).into_iter().map(Result::unwrap);
    let text = |path: &std::path::Path| {
        format!("{}\n{}\n", path.display(), String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()))
    };
    files.map(|entry| text(entry.path())).collect()
}

#[test]
fn nothing_of_the_old_version_goes_to_whoever_is_not_known_to_have_made_it() {
    let by = |author: &str, model: &str, probe: Probe| {
        probe.edit("modelName=\"", &format!(r#"author="{author}" modelName="{model}"#)).bytes()
    };
    for (authors, model, is_included) in [
        (["A", "A"], "x", true),
        (["", ""], "", true),
        (["A", "B"], "", false),
        (["A", ""], "", false),
        (["", "A"], "", false),
        (["", ""], "x", false),
    ] {
        let project = plant();
        project.write("tank.fmu", by(authors[0], "", Probe::integrator()));
        project.write("new.fmu", by(authors[1], model, Probe::integrator().hidden_gain(1.1)));
        project
            .write("data/cells.txt", "OLD CELLS")
            .write("data/.git/config", "TOKEN")
            .write("delivered.txt", "NEW CELLS");
        let keys = "files: [data], parameters: {offset: 0.7312345}, update: {files: [delivered.txt], parameters: {offset: null}}";
        project.edit("w.yaml", "tank.fmu}", &format!("tank.fmu, {keys}}}"));
        project.adioss("accept w.yaml --module tank --candidate new.fmu").exits(1);
        let all = bundled(&project);
        let found =
            ["tank-bundle/reference.fmu", "OLD CELLS", "0.7312345", "offset:"].map(|secret| all.contains(secret));
        assert_eq!(found, [is_included; 4], "{authors:?} {model}");
        assert!(all.contains("NEW CELLS") && !all.contains("TOKEN"));
    }
}

#[test]
fn a_map_does_not_go_to_the_supplier_of_the_fmu_that_replaces_it() {
    let project = plant();
    project.write("pump.csv", "u,y\n0,0\n5,4.321\n").edit("w.yaml", "{fmu: pump.fmu}", "{map: pump.csv, inputs: [u]}");
    project.adioss("accept w.yaml --module pump --candidate pump.fmu").exits(1);
    assert!(bundled(&project).contains("updated.fmu") && !bundled(&project).contains("4.321"));
}
