//! A night with a new name is judged like any other.

use serde_json::json;

use super::*;

#[test]
fn a_renamed_module_is_held_to_its_approved_results() {
    // It is known by its file, or else says who it was.
    for (file, formerly) in [("tank.fmu", ""), ("basin.fmu", ", formerly: tank")] {
        let project = approved_plant();
        project.write("w.yaml", PLANT.replace("tank", "basin").replace("basin.fmu", &format!("{file}{formerly}")));
        project
            .write(file, Probe::integrator().start("gain", 1.0).bytes())
            .adioss("regress w.yaml")
            .exits(0)
            .says(&["tank as basin"]);
        let report = regress(project.write(file, Probe::integrator().start("gain", 1.1).bytes()), "", 1);
        assert_eq!(report["culprits"], json!(["basin"]));
        assert_number(&level(&report, "low")["reference"], 4.0);
        assert!(!report["warnings"].to_string().contains("edited"), "{}", report["warnings"]);
    }
}

#[test]
fn so_are_renamed_ports() {
    let project = approved_plant();
    let tank = |gain| Probe::integrator().start("gain", gain).rename("y", "height").rename("u", "inflow").bytes();
    project
        .edit("w.yaml", "tank.y", "tank.height")
        .edit("w.yaml", "tank.u", "tank.inflow")
        .write("tank.fmu", tank(1.0));
    project.adioss("regress w.yaml").exits(2).says(&["`renamed: {old: new}`"]);
    project.edit("w.yaml", "tank.fmu", "tank.fmu, renamed: {yy: height, u: inflow}");
    project.adioss("regress w.yaml").exits(2).says(&["has no variable `yy`"]);
    project.edit("w.yaml", "yy:", "y:");
    assert_eq!(regress(&project, "", 0)["warnings"].to_string().matches("compared under a new name").count(), 1);

    let report = regress(project.write("pump.fmu", Probe::gain().start("gain", 1.1).bytes()), "", 1);
    assert_eq!(report["culprits"], json!(["pump"]));
    let report = regress(project.write("pump.fmu", Probe::gain().bytes()).write("tank.fmu", tank(1.1)), "", 1);
    assert_eq!(report["culprits"], json!(["tank"]));
    assert!(report["modules"]["tank"]["bundle"].is_string(), "{}", report["warnings"]);
    // The key may stay once the new names are approved.
    project.adioss("baseline w.yaml").exits(0);
    assert_eq!(regress(project.write("tank.fmu", tank(1.2)), "", 1)["culprits"], json!(["tank"]));
}
