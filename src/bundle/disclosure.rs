//! What a bundle may hold. The old version, its data files and its parameters may be another supplier's.

use std::collections::HashSet;

use crate::table::folded;
use crate::workflow::{Module, Version};

/// The folders of version control, which hold history and sometimes credentials.
const REPOSITORIES: [&str; 4] = [".git", ".hg", ".svn", ".bzr"];

pub struct Disclosure {
    /// Whether the old version is known to come from the update's supplier.
    pub has_reference: bool,
    /// The names of each version's data files that go into the bundle.
    pub files: [Vec<String>; 2],
}

impl Disclosure {
    pub fn of(module: &Module) -> Self {
        let [old, new] = module.pair();
        let author = |version: &Version| {
            version.source.description().author.as_deref().map(|name| folded(name.trim())).filter(|it| !it.is_empty())
        };
        let model =
            |version: &Version| (version.source.as_fmu().is_some(), version.source.description().model_name.clone());
        let mut whole = Self::whole(module);
        if author(old) == author(new) && (author(old).is_some() || model(old) == model(new)) {
            return whole;
        }
        // The update inherits the module's files, which came with the old version.
        let inherited: HashSet<_> = old.needs.files.values().map(|file| file.digest).collect();
        whole.files[1].retain(|name| !inherited.contains(&new.needs.files[name].digest));
        Self { has_reference: false, files: [Vec::new(), std::mem::take(&mut whole.files[1])] }
    }

    pub fn whole(module: &Module) -> Self {
        let is_data = |name: &&String| !name.split('/').any(|part| REPOSITORIES.contains(&part));
        let files = module.pair().map(|version| version.needs.files.keys().filter(is_data).cloned().collect());
        Self { has_reference: true, files }
    }
}
