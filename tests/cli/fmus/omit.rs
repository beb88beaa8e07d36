//! Outputs that a module leaves out.

use super::{alone, judged, source, table};

#[test]
fn an_omitted_output_is_not_read_unless_a_kpi_asks_for_it() {
    let project = alone(&source().with_nan_output().arrays(), "omit: [v_out, m_out, typo]");
    project.adioss("run w.yaml").exits(3).says(&["NaN for `process`", "no output `typo`"]);
    assert_eq!(table(project.edit("w.yaml", "typo", "process"), "").names, ["time", "m.y", "m.started", "m.count"]);
    judged(&project).edit("w.yaml", "final(m.y)", "final(m.process)").adioss("run w.yaml").exits(3);
}

#[test]
fn the_gates_and_their_bundles_leave_it_out_too() {
    let project = alone(&source().with_nan_output(), "omit: [process]");
    judged(&project).adioss("baseline w.yaml").exits(0);
    project.write("m.fmu", source().with_nan_output().start("offset", 2.0).bytes());
    assert_eq!(project.adioss("regress w.yaml --json").exits(1).json()["culprits"][0], "m");
    project.adioss("run adioss-out/bundles/m-bundle/workflow.yaml --update all").exits(0);
}

#[test]
fn a_new_version_passes_once_its_new_output_is_omitted() {
    let project = alone(&source(), "omit: []");
    judged(&project).adioss("baseline w.yaml").exits(0);
    project.write("m.fmu", source().with_nan_output().bytes()).adioss("regress w.yaml").exits(1);
    project.edit("w.yaml", "[]", "[process]").adioss("regress w.yaml").exits(0);
}
