//! The executor without workers: one job after another in the caller's process and working folder.

use std::sync::{Arc, Mutex};

use super::CampaignError;
use super::crash_buffer::CrashBuffer;
use super::job::Job;
use super::protocol::CRASH_BUFFER;
use super::round::Round;
use super::tail::Tail;
use super::unpacked_fmus::{Attempt, RunContext, UnpackedFmus, conclude};
use crate::engine::Restart;
use crate::os::{files, locked};

pub fn execute(round: &Round) -> Result<(), CampaignError> {
    for (index, job) in round.jobs.iter().enumerate() {
        let mut restart = Restart::default();
        loop {
            match attempt(job, &restart)? {
                Attempt::Restart(more) => restart = more,
                Attempt::Ended(ending) => break round.ended(index, ending),
            }
        }
    }
    Ok(())
}

/// Each attempt gets new folders, since a library that stays loaded keeps its globals.
fn attempt(job: &Job, restart: &Restart) -> Result<Attempt, CampaignError> {
    let failed = |error: std::io::Error| CampaignError::Broken(format!("cannot write a temporary file: {error}"));
    let scratch = files::private_folder(&mut tempfile::Builder::new()).map_err(failed)?;
    let crash_buffer = CrashBuffer::prepare(None, &scratch.path().join(CRASH_BUFFER), &job.run).map_err(failed)?;
    let tails = Arc::new(Mutex::new(vec![Tail::default(); job.run.slots().len()]));
    let (parts, heard, mut fmus) = (crash_buffer.parts(&job.run), tails.clone(), UnpackedFmus::default());
    let listener = Arc::new(move |slot: usize, line| locked(&heard)[slot].push(line));
    // This process lives on, and could not keep the libraries of every run.
    let context = RunContext {
        parts,
        listener,
        signs: Arc::new(|_, _| ()),
        simulated: &|_| (),
        resuming: &|_| (),
        restart,
        unloads: true,
        surroundings: None,
        threads: 1,
    };
    let result = fmus.prepare(job, &job.env, scratch.path()).and_then(|()| fmus.execute(job, context, |result| result));
    conclude(job, parts, result, |slot| locked(&tails)[slot].take())
}
