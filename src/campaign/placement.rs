//! Gives each instance of a run its process, its working folder and its environment.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::Command;

use super::job::{Environments, Job};
use super::run_folder::RunFolder;
use crate::digest::Digest;
use crate::engine::{InstanceSlot, Restart};
use crate::fmu::host::wine;
use crate::fmu::{self, Fmu, ModelError, Source};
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

/// The slot's FMU, if that runs behind its module's `host` or under Wine. It is then unpacked only there.
pub fn hosted<'s>(slot: &InstanceSlot, source: &'s dyn Source, env: &Environments) -> Option<&'s Fmu> {
    let has_host = env.get(slot.module).is_some_and(|own| own.host.is_some());
    source.as_fmu().filter(|fmu| has_host || fmu.needs_wine(slot.setup.interface))
}

/// One for each of the job's slots, which are `unpacked`. With `surroundings`, this process changes its working folder.
pub fn place(
    job: &Job,
    unpacked: &[(&dyn Source, &Path)],
    restart: &Restart,
    surroundings: Option<&Surroundings>,
) -> io::Result<Vec<Host>> {
    let slots = job.run.slots();
    let env = surroundings.map_or(&job.env, |surroundings| surroundings.env);
    let is_hosted = |index: usize| hosted(&slots[index], unpacked[index].0, env).is_some();
    let here: Vec<usize> = (0..slots.len()).filter(|&index| !is_hosted(index)).collect();
    let found = match job.run.shares_files {
        true => here.iter().map(|&index| is_once_per_process(&slots[index], unpacked[index].0)).collect(),
        false => fmu::needs_own_process(&here.iter().map(|&index| unpacked[index]).collect::<Vec<_>>()),
    };
    let mut clashes = vec![true; slots.len()];
    here.iter().zip(found).for_each(|(&index, found)| clashes[index] = found);
    let Some(Surroundings { launcher, folder, writers, .. }) = surroundings else {
        let host = |(slot, clashes): (&InstanceSlot, bool)| match clashes
            || slot.isolate
            || !slot.files.is_empty()
            || env.contains_key(slot.module)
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
        if is_hosted(index) {
            let written = env.get(slot.module).and_then(|own| own.host.as_ref());
            let lacking = |steps| ModelError::Machine(format!("needs Wine on the machine that runs it; {steps}"));
            hosts.push(written.map_or_else(wine::command, |host| Ok(host.command())).map(Some).map_err(lacking));
        } else if clashes || slot.isolate || env.contains_key(slot.module) || has_company && needs_folder {
            let mut host = launcher.command("host");
            host.current_dir(furnish(index)?).envs(env.get(slot.module).into_iter().flat_map(|own| &own.variables.0));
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
