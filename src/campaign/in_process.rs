//! The executor without workers: one job after another in the caller's process.

use std::sync::{Arc, Mutex};

use super::CampaignError;
use super::black_box::BlackBox;
use super::job::{Ending, Job, Round};
use super::protocol::BLACK_BOX;
use super::tail::Tail;
use super::workshop::{Attempt, Station, Workshop, conclude};
use crate::engine::Hints;
use crate::os::locked;

pub fn execute(round: &Round) -> Result<Vec<Option<Ending>>, CampaignError> {
    let execute = |(index, job)| {
        let mut hints = Hints::default();
        loop {
            match attempt(job, &hints)? {
                Attempt::Restart(more) => hints = more,
                Attempt::Ended(ending) => {
                    round.ended(index);
                    return Ok(Some(ending));
                }
            }
        }
    };
    round.jobs.iter().enumerate().map(execute).collect()
}

/// Each attempt gets new folders, since a library that stays loaded keeps its globals.
fn attempt(job: &Job, hints: &Hints) -> Result<Attempt, CampaignError> {
    let failed = |error: std::io::Error| CampaignError::Broken(format!("cannot write a temporary file: {error}"));
    let scratch = tempfile::tempdir().map_err(failed)?;
    let black_box = BlackBox::prepare(None, &scratch.path().join(BLACK_BOX), &job.run).map_err(failed)?;
    let tails = Arc::new(Mutex::new(vec![Tail::default(); job.run.lanes().len()]));
    let (parts, heard, mut workshop) = (black_box.parts(&job.run), tails.clone(), Workshop::default());
    let listener = Arc::new(move |lane: usize, line| locked(&heard)[lane].push(line));
    // This process lives on, and could not keep the libraries of every run.
    let station = Station { parts, listener, simulated: &|_| (), hints, unloads: true, launcher: None, threads: 1 };
    let result = workshop.prepare(job, scratch.path()).and_then(|()| workshop.execute(job, station, |result| result));
    conclude(job, parts, result, |lane| locked(&tails)[lane].take())
}
