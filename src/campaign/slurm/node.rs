//! A task's side: carries out its runs with a worker, as on the user's own machine, and leaves each ending in a file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::MODULE_ENV;
use super::batch::{self, Folder, Order};
use crate::campaign::job::{Ending, Environments, Job};
use crate::campaign::pool::Pool;
use crate::campaign::round::Round;
use crate::campaign::{CampaignError, Executor, Interrupt, Progress, Settings};
use crate::os::{Launcher, locked};

const REPORT_EVERY: Duration = Duration::from_secs(5);

pub fn serve(folder: &Path, task: usize, launcher: &Launcher, interrupt: &Interrupt) -> Result<(), CampaignError> {
    let folder = Folder(folder.to_owned());
    let path = folder.order(task);
    let unusable =
        || CampaignError::Broken(format!("{} is missing, damaged, or from another version of adioss", path.display()));
    let order: Order = batch::read(&path).ok_or_else(unusable)?;
    let mut settings = Settings::new(PathBuf::new(), Executor::Workers(launcher.clone()));
    settings.jobs = std::env::var("SLURM_CPUS_PER_TASK").ok().and_then(|cores| cores.parse().ok()).unwrap_or(1);
    (settings.timeout, settings.interrupt) = (order.timeout, interrupt.clone());
    let _busy = interrupt.busy();
    let mut pool = Pool::new(launcher.clone())?;
    let env = std::env::var(MODULE_ENV).ok().and_then(|json| serde_json::from_str::<Environments>(&json).ok());
    if order.has_env && env.is_none() {
        let cause =
            format!("the modules' `env` and `host` did not reach the node; add {MODULE_ENV} to sbatch's --export");
        return Err(CampaignError::Broken(cause));
    }
    for (entry, job) in order.jobs {
        let job = Job { env: env.clone().unwrap_or_default(), ..job };
        // Another build of the engine would store its table under a key that is not its own.
        if job.run.key() != job.key {
            return Err(unusable());
        }
        // Slurm starts a requeued task from its beginning.
        if matches!(folder.read_ending(entry), Some(Ending::Done(_))) {
            continue;
        }
        settings.progress = Some(reporter(folder.progress(entry)));
        let round = Round::new(std::slice::from_ref(&job), &settings, 1, 1);
        pool.execute(&round)?;
        let ending = round.endings[0].get().cloned();
        // Slurm's signal reaches the run's process too, which then looks like a crash of its FMU.
        let ending = ending.filter(|ending| matches!(ending, Ending::Done(_)) || !interrupt.is_requested());
        let path = folder.ending(entry);
        batch::write(&path, &ending.ok_or(CampaignError::Interrupted(None))?)
            .map_err(|error| CampaignError::Broken(format!("cannot write {}: {error}", path.display())))?;
    }
    // The orchestrator may have removed the whole folder by now.
    _ = std::fs::remove_file(path);
    Ok(())
}

fn reporter(path: PathBuf) -> Arc<dyn Fn(Progress) + Send + Sync> {
    let last = Mutex::new(Instant::now());
    Arc::new(move |progress| {
        let mut last = locked(&last);
        if last.elapsed() > REPORT_EVERY {
            *last = Instant::now();
            _ = std::fs::write(&path, (progress.steps_done as f64 / progress.steps as f64).to_string());
        }
    })
}
