//! Gives each instance of a run its process, its working folder and its environment.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::Command;

use super::job::{Environments, Job};
use super::run_folder::RunFolder;
use crate::digest::Digest;
use crate::engine::{InstanceSlot, Restart};
use crate::fmu::{self, ModelError, Source};
use crate::os::Launcher;

/// What a run's own process has, and the process of a library's caller lacks.
pub struct Surroundings<'a> {
    pub launcher: &'a Launcher,
    pub folder: &'a RunFolder,
    pub env: &'a Environments,
    /// The FMUs that have been seen to write into their working folders.
    pub writers: &'a BTreeSet<Digest>,
}

/// What starts an instance's own process, if it is to have one.
pub type Host = Result<Option<Command>, ModelError>;

/// One for each of the job's slots, which are `unpacked`. With `surroundings`, this process changes its working folder.
pub fn place(
    job: &Job,
    unpacked: &[(&dyn Source, &Path)],
    restart: &Restart,
    surroundings: Option<&Surroundings>,
) -> io::Result<Vec<Host>> {
    let slots = job.run.slots();
    let clashes = match job.run.shares_files {
        true => slots.iter().zip(unpacked).map(|(slot, (source, _))| is_once_per_process(slot, *source)).collect(),
        false => fmu::needs_own_process(unpacked),
    };
    let Some(Surroundings { launcher, folder, env, writers }) = surroundings else {
        let host = |(slot, clashes): (&InstanceSlot, bool)| match clashes
            || slot.isolate
            || !slot.files.is_empty()
            || job.env.contains_key(slot.module)
        {
            true => Err(ModelError::Unsupported("share this process; use worker processes".into())),
            false => Ok(None),
        };
        return Ok(slots.iter().zip(clashes).map(host).collect());
    };
    let has_company = slots.len() > 1 && !job.run.shares_files;
    let furnish = |slot: usize| {
        let files =
            slots[slot].files.iter().filter_map(|(name, digest)| Some((name, job.files.get(digest)?.as_path())));
        folder.furnish(slot, files)
    };
    let (mut hosts, mut in_process) = (Vec::new(), Vec::new());
    for (index, (slot, clashes)) in slots.iter().zip(clashes).enumerate() {
        let needs_folder = restart.isolates_all || writers.contains(&slot.digest) || !slot.files.is_empty();
        if clashes || slot.isolate || env.contains_key(slot.module) || has_company && needs_folder {
            let mut host = launcher.command("host");
            host.current_dir(furnish(index)?).envs(env.get(slot.module).into_iter().flat_map(|own| &own.0));
            hosts.push(Ok(Some(host)));
        } else {
            in_process.push(index);
            hosts.push(Ok(None));
        }
    }
    std::env::set_current_dir(match in_process[..] {
        [first, ref others @ ..] if others.is_empty() || job.run.shares_files => furnish(first)?,
        _ => folder.shared(),
    })?;
    Ok(hosts)
}

fn is_once_per_process(slot: &InstanceSlot, source: &dyn Source) -> bool {
    source.description().capabilities(slot.setup.interface).is_some_and(|claims| claims.once_per_process)
}
