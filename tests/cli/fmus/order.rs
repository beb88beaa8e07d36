//! The order of the modules in the file.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::{system, table};
use crate::probe::Probe;

/// An integrator at 2, whose description has no state, and says that `y` depends on nothing.
fn tank(fmi: u8) -> Probe {
    let (entry, derivative) = match fmi {
        2 => (r#"<Unknown index="2""#, r#"<Derivatives><Unknown index="9"/></Derivatives>"#),
        _ => (r#"<Output valueReference="3""#, r#"<ContinuousStateDerivative valueReference="15"/>"#),
    };
    let probe = Probe::integrator().fmi(fmi).start("x0", 2.0).edit(derivative, "");
    probe.edit(entry, &format!(r#"{entry} dependencies="""#))
}

#[test]
fn an_output_is_not_read_before_the_inputs_that_it_depends_on_are_set() {
    for (fmi, keys) in [(2, ""), (3, ""), (2, "isolate: true")] {
        let valve = Probe::gain().fmi(fmi).start("gain", 4.0).needs_input();
        let modules = [("a", valve.clone(), keys), ("b", valve, keys), ("tank", tank(fmi), keys)];
        let project = system(&modules, "tank.y -> b.u, b.y -> a.u, a.y -> tank.u");
        assert_eq!(table(&project, "")["a.y"][0], 32.0);
    }
}

/// `started` is a second output of `a`, which depends on nothing, and breaks the loop that `a.y` alone cannot.
#[test]
fn the_outputs_of_one_module_are_read_each_in_its_turn() {
    let entry = r#"<Output valueReference="9""#;
    let a = Probe::gain().fmi3().introspection().needs_input().edit(entry, &format!(r#"{entry} dependencies="""#));
    let modules = [("a", a, ""), ("b", Probe::gain().start("offset", 3.0), "")];
    assert_eq!(table(&system(&modules, "a.started -> b.u, b.y -> a.u"), "")["a.y"][0], 3.0);
}

/// Neither declares its dependencies, and only one can be read on its start values. Their outputs meet at 2 and 4.
#[test]
fn a_loop_is_solved_from_whichever_module_can_start() {
    for [needy, other] in [["a", "b"], ["b", "a"]] {
        let modules = [
            (needy, Probe::gain().start("gain", 0.5).needs_input(), ""),
            (other, Probe::gain().start("offset", 2.0), ""),
        ];
        let first = table(&system(&modules, "a.y -> b.u, b.y -> a.u"), "")[&format!("{needy}.y")][0];
        crate::support::assert_close(first, 2.0, 1e-12);
    }
}

#[test]
fn under_jacobi_it_changes_no_bit() {
    const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(6);
    for _ in 0..12 {
        let kinds = [
            Probe::gain(),
            Probe::lag().starts_at_input(),
            Probe::integrator(),
            Probe::relay(),
            Probe::gain().late_outputs(),
            Probe::gain().rounds_up("stepping"),
        ];
        let keys = NAMES.map(|_| {
            let (gain, offset) = (random.random_range(-0.45..0.45), random.random_range(-1.0..1.0));
            format!(
                "step: {}, parameters: {{gain: {gain}, offset: {offset}}}",
                [0.25, 0.5, 1.0][random.random_range(0..3)]
            )
        });
        let (mut modules, mut connections) = (Vec::new(), Vec::new());
        for (name, keys) in NAMES.into_iter().zip(&keys) {
            modules.push((name, kinds[random.random_range(0..kinds.len())].clone().inputs(2), keys.as_str()));
            connections
                .extend(["u", "u2"].map(|port| format!("{}.y -> {name}.{port}", NAMES[random.random_range(0..5)])));
        }
        let mut results = (0..3).map(|_| {
            modules.shuffle(&mut random);
            connections.shuffle(&mut random);
            let project = system(&modules, &connections.join(", "));
            let ran = project.edit("w.yaml", "modules:", "coupling: jacobi\nmodules:").adioss("run w.yaml -o t.csv");
            let table = project.csv("t.csv");
            (ran.code, NAMES.map(|name| table[&format!("{name}.y")].clone()))
        });
        let first = results.next().unwrap();
        results.for_each(|other| assert_eq!(other, first));
    }
}
