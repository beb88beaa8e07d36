//! What a diagnosis keeps of its mixes.

use adioss::internals::table::native::Reader;

use super::*;

#[test]
fn only_w0_w1_and_their_repeats_keep_a_column_that_nothing_reads() {
    let project = chain([&gain(1.5), &gain(1.2), &gain(0.8)]);
    project.edit("w.yaml", "kpis:", "record: [source.tau]\nkpis:");
    assert_eq!(names(&diagnose(&project, "", 0)["culprits"]), ["a", "b", "c"]);
    let tables = crate::store::entries(&project.path(".adioss/runs"));
    let has = |column| tables.iter().filter(|path| Reader::open(path).unwrap().position(column).is_some()).count();
    // Three culprits have eight mixes.
    assert!(has("c.y") >= 8 && (2..=5).contains(&has("source.tau")), "{} and {}", has("c.y"), has("source.tau"));
}

/// `tau` does nothing in a gain, so only its own column shows that it has changed.
#[test]
fn a_difference_in_a_column_that_a_mix_does_not_keep_is_still_one() {
    for (record, status) in [("b.gain", "same"), ("b.tau", "harmless")] {
        let project = chain([&gain(1.5), "{parameters: {tau: 3}}", &gain(1.0)]);
        project.edit("w.yaml", "kpis:", &format!("record: [{record}]\nkpis:"));
        assert_statuses(&diagnose(&project, "--method one-at-a-time", 0), &[("a", "culprit"), ("b", status)]);
    }
}
