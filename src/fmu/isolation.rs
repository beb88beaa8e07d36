//! Decides which instances need a process of their own, so that no result depends on who else is in the process.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::{Fmu, Interface, Source};
use crate::os::{platform, symbols};

/// Functions that keep state for the whole process, each with the name of that state.
const STATEFUL: [(&str, &[&str]); 5] = [
    ("the C library's rand", &["rand", "srand", "random", "srandom"]),
    ("the C library's rand48", &["drand48", "lrand48", "mrand48", "srand48"]),
    ("Fortran's random numbers", &["_gfortran_random_r4", "_gfortran_random_r8", "_gfortran_rand"]),
    ("Python", &["Py_Initialize", "Py_InitializeEx", "Py_IsInitialized"]),
    ("Java", &["JNI_CreateJavaVM"]),
];

/// Which instances of one run, each given with its unpacked folder, must not share a process with the others.
pub fn needs_own_process(instances: &[(&dyn Source, &Path)]) -> Vec<bool> {
    if instances.len() < 2 {
        return vec![false; instances.len()];
    }
    let claims: Vec<BTreeSet<String>> = instances
        .iter()
        .map(|(source, folder)| source.as_fmu().map(|fmu| claims(fmu, folder)).unwrap_or_default())
        .collect();
    let mut claimants: HashMap<&String, usize> = HashMap::new();
    claims.iter().flatten().for_each(|claim| *claimants.entry(claim).or_default() += 1);
    let says_so = |source: &dyn Source| {
        Interface::ALL.iter().filter_map(|i| source.description().capabilities(*i)).any(|c| c.once_per_process)
    };
    let clashes = |claims: &BTreeSet<String>| claims.iter().any(|claim| claimants[claim] > 1);
    instances.iter().zip(&claims).map(|((source, _), claims)| says_so(*source) || clashes(claims)).collect()
}

impl Fmu {
    /// Lets the copy in `folder` load the very library of the copy in `first`, if that has no variable to share.
    /// Calls that always go to one address are predicted, which halves the step of a small FMU.
    pub fn share_stateless_library(&self, first: &Path, folder: &Path) {
        for library in Interface::ALL.iter().filter_map(|interface| self.library(*interface)) {
            let (original, link) = (first.join(&library.name), folder.join("shared-library"));
            if symbols::has_no_globals(&original) && claims(self, first).is_empty() {
                // Where there are no hard links, the copy does as well.
                _ = std::fs::hard_link(&original, &link)
                    .and_then(|()| std::fs::rename(&link, folder.join(&library.name)));
            }
        }
    }
}

/// What an instance uses of which a process has only one: a library name, a C++ static, or hidden state.
fn claims(fmu: &Fmu, folder: &Path) -> BTreeSet<String> {
    let own: Vec<&str> = Interface::ALL.iter().filter_map(|i| Some(fmu.library(*i)?.name.as_str())).collect();
    let places: Vec<String> =
        fmu.folders().iter().map(|name| format!("binaries/{name}/")).chain(["resources/".into()]).collect();
    let mut claims = BTreeSet::new();
    for entry in fmu.entries.iter().filter(|entry| places.iter().any(|place| entry.name.starts_with(place))) {
        let file = entry.name.rsplit('/').next().unwrap_or_default();
        if !platform::is_library_name(file) {
            continue;
        }
        if !own.contains(&entry.name.as_str()) {
            claims.insert(file.to_lowercase());
        }
        let functions: Vec<&str> = STATEFUL.iter().flat_map(|(_, functions)| functions.iter().copied()).collect();
        for symbol in symbols::process_wide_symbols(&folder.join(&entry.name), &functions) {
            let state = STATEFUL.iter().find(|(_, functions)| functions.contains(&symbol.as_str()));
            claims.insert(state.map_or(symbol, |(state, _)| (*state).into()));
        }
    }
    claims
}
