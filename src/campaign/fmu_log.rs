//! What FMUs log in a run: passed on line by line, counted if it is a warning, and written down if the user asks.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::job::{Environments, Job, Tracing, messages_beside};
use super::tail::plain_line;
use crate::engine::Warning;
use crate::escape::printable;
use crate::fmu::{Log, Severity};
use crate::os::locked;
use crate::words;
use crate::workflow::Environment;

/// Gets each line that an instance logs, with its slot.
pub type Listener = Arc<dyn Fn(usize, String) + Send + Sync>;

/// How many warnings there were, and the first.
pub type Warnings = (usize, String);

pub struct InstanceLog {
    slot: usize,
    listener: Listener,
    traces: bool,
    env: Environment,
    /// With what each of its lines starts.
    file: Option<(File, String)>,
    warnings: Mutex<Warnings>,
}

impl InstanceLog {
    /// One for each slot.
    pub fn all_of(job: &Job, env: &Environments, listener: &Listener) -> io::Result<Vec<Arc<Self>>> {
        let open = || File::options().create(true).append(true).open(messages_beside(&job.partial));
        let slots = job.run.slots();
        let log = |slot: usize| {
            let name = printable(slots[slot].module);
            let file = (job.tracing == Tracing::All).then(open).transpose()?;
            Ok(Arc::new(Self {
                slot,
                listener: listener.clone(),
                env: env.get(slots[slot].module).map(|own| own.variables.clone()).unwrap_or_default(),
                traces: file.is_some() || job.tracing == Tracing::Slot(slot),
                file: file.map(|file| (file, name)),
                warnings: Mutex::default(),
            }))
        };
        (0..slots.len()).map(log).collect()
    }

    pub fn warnings(&self) -> Warnings {
        locked(&self.warnings).clone()
    }

    pub fn set_warnings(&self, warnings: Warnings) {
        *locked(&self.warnings) = warnings;
    }

    pub fn warning(&self) -> Option<Warning> {
        let (count, first) = &*locked(&self.warnings);
        let text = format!("logged {}, the first: {first}", words::count(*count, "warning"));
        (*count > 0).then(|| Warning { slot: self.slot, topic: "its log".into(), text })
    }
}

impl Log for InstanceLog {
    fn line(&self, severity: Severity, text: &str) {
        let text = &self.env.redact(text);
        if let Some((file, module)) = &self.file {
            // In one write, so that a crash loses nothing. A full disk shows when the table is written.
            _ = (&*file).write_all(format!("{module}: {severity}: {}\n", printable(text)).as_bytes());
        }
        let line = plain_line(text);
        if severity >= Severity::Warning {
            let (count, first) = &mut *locked(&self.warnings);
            if *count == 0 {
                first.clone_from(&line);
            }
            *count += 1;
        }
        (self.listener)(self.slot, line);
    }

    fn traces(&self) -> bool {
        self.traces
    }
}

/// Moves the messages of these jobs to the end of the user's file, each job's under a heading.
pub fn collect(path: &Path, jobs: &[Job]) -> io::Result<()> {
    let mut log = File::options().append(true).create(true).open(path)?;
    for job in jobs {
        let Ok(mut messages) = File::open(messages_beside(&job.partial)) else { continue };
        writeln!(log, "== {}", printable(&job.run.to_string()))?;
        io::copy(&mut messages, &mut log)?;
        std::fs::remove_file(messages_beside(&job.partial))?;
    }
    Ok(())
}
