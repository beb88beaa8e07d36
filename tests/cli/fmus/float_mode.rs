//! A module that changes the processor's floating-point mode.

use super::{source, system, table};
use crate::probe::Probe;

/// It gives 1 + 1e-30, which is 1 unless it is rounded upwards.
const NEAR_ONE: &str = "parameters: {u: 1, offset: 1e-30}";

#[test]
fn a_rounding_mode_holds_for_its_module_and_for_no_other() {
    for (when, keys) in [("instantiated", ""), ("stepping", ""), ("stepping", ", isolate: true")] {
        let (plain, upwards) = (Probe::gain(), Probe::gain().rounds_up(when));
        let own = format!("{NEAR_ONE}{keys}");
        let modules = [("before", plain.clone(), NEAR_ONE), ("m", upwards, &own), ("after", plain, NEAR_ONE)];
        let table = table(&system(&modules, ""), "");
        assert_eq!([&table["before.y"], &table["after.y"]], [&[1.0; 5]; 2], "{when}");
        assert_eq!(table["m.y"][2..], [1.0_f64.next_up(); 3], "{when}");
    }
}

#[test]
fn a_connection_is_scaled_in_the_usual_mode() {
    let modules = [("a", source(), ""), ("m", Probe::gain().rounds_up("stepping"), "")];
    assert_eq!(table(&system(&modules, "{from: a.y, to: m.u, offset: 1e-30}"), "")["m.y"], [1.0; 5]);
}

#[test]
fn a_library_that_flushes_to_zero_on_loading_leaves_tiny_numbers_alone() {
    let modules =
        [("a", source().loads_fast_maths(), ""), ("m", Probe::gain(), "parameters: {u: 1e-300, gain: 1e-10}")];
    assert_eq!(table(&system(&modules, ""), "")["m.y"], [1e-300 * 1e-10; 5]);
}
