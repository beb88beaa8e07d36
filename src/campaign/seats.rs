//! Keeps the instances of a module that are alive at once within its `seats`.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::CampaignError;
use super::job::Job;
use crate::engine::Run;

/// For each module with a limit: that limit, and how many instances each job of a round has.
pub struct Seats(BTreeMap<String, (usize, Vec<usize>)>);

impl Seats {
    pub fn of(jobs: &[impl Borrow<Job>]) -> Self {
        let mut modules = BTreeMap::new();
        for (index, job) in jobs.iter().enumerate() {
            for slot in job.borrow().run.slots() {
                if let Some(seats) = slot.needs.seats {
                    modules.entry(slot.module.to_owned()).or_insert_with(|| (seats.get(), vec![0; jobs.len()])).1
                        [index] += 1;
                }
            }
        }
        Self(modules)
    }

    /// Refuses a run that needs more seats than there are, even alone.
    pub fn check(run: &Run) -> Result<(), CampaignError> {
        let slots = run.slots();
        for (slot, seats) in slots.iter().filter_map(|slot| Some((slot, slot.needs.seats?.get()))) {
            let needed = slots.iter().filter(|other| other.module == slot.module).count();
            if needed > seats {
                return Err(CampaignError::Seats { module: slot.module.to_owned(), needed, seats });
            }
        }
        Ok(())
    }

    pub fn admit(&self, running: &[usize], job: usize) -> bool {
        self.0
            .values()
            .all(|(seats, taken)| running.iter().map(|&job| taken[job]).sum::<usize>() + taken[job] <= *seats)
    }

    /// How many jobs can go at once, whichever they are.
    pub fn most_at_once(&self) -> usize {
        let scarce = self.0.values().filter(|(seats, taken)| taken.iter().sum::<usize>() > *seats);
        scarce.filter_map(|(seats, taken)| seats.checked_div(*taken.iter().max()?)).min().unwrap_or(usize::MAX)
    }
}
