//! The worker's side: takes orders from a pipe, and gives each run a process in which no FMU has been before.

use std::fs::File;
use std::io::{self};
use std::sync::{Arc, Mutex};

use super::crash_buffer::CrashBuffer;
use super::placement::Surroundings;
use super::protocol::{CRASH_BUFFER, Message, Order, broken};
use super::unpacked_fmus::{RunContext, UnpackedFmus};
use crate::os::messages::{Receiver, Sender};
use crate::os::process::{self, ChildEnd};
use crate::os::{Launcher, locked, streams};

/// A worker serves only a supervisor of its own version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The pipe to the supervisor. FMUs may log from threads of their own.
#[derive(Clone)]
struct Outbox(Arc<Mutex<Sender<File>>>);

impl Outbox {
    /// An error means that the supervisor is gone, which the other pipe tells too.
    fn send(&self, message: &Message) {
        _ = locked(&self.0).send(message, &[]);
    }
}

/// Serves until the supervisor closes the pipe or dies. It must be called before any thread is started.
pub fn serve(launcher: &Launcher, scratch_name: &str) -> io::Result<()> {
    let pipes = streams::take_pipes()?;
    let outbox = Outbox(Arc::new(Mutex::new(Sender::new(pipes.to_parent))));
    let (mut fmus, mut orders) = (UnpackedFmus::default(), Receiver::new(&pipes.from_parent));
    while let Ok(order) = orders.receive::<Order>(&mut []) {
        if let Err(unfinished) = fmus.prepare(&order.job, &order.env, &order.scratch) {
            outbox.send(&Message::Finished(Err(unfinished)));
            break;
        }
        // Wine and SSH start servers that other runs share.
        let spares_servers = fmus.has_hosts(&order.job, &order.env);
        let work = || carry_out(&fmus, &order, launcher, &outbox);
        // SAFETY: `adioss worker` starts no thread, and loads no FMU that could.
        match unsafe { process::in_fresh_process(&pipes.from_parent, spares_servers, work) }? {
            ChildEnd::Ended(how) => outbox.send(&Message::Exited(how)),
            ChildEnd::Spent => break,
        }
    }
    // The supervisor would do this, unless it was killed.
    if scratch_name.strip_prefix("adioss-").is_some_and(|random| u64::from_str_radix(random, 16).is_ok()) {
        _ = std::fs::remove_dir_all(std::env::temp_dir().join(scratch_name));
    }
    process::end_own_family();
    Ok(())
}

fn carry_out(fmus: &UnpackedFmus, order: &Order, launcher: &Launcher, outbox: &Outbox) {
    let report = |result| outbox.send(&Message::Finished(result));
    let crash_buffer = match CrashBuffer::open(&order.scratch.join(CRASH_BUFFER)) {
        Ok(crash_buffer) => crash_buffer,
        Err(error) => return report(Err(broken(error))),
    };
    let (log_outbox, sign_outbox) = (outbox.clone(), outbox.clone());
    let context = RunContext {
        parts: crash_buffer.parts(&order.job.run),
        listener: Arc::new(move |slot, line| log_outbox.send(&Message::Log { slot, line })),
        signs: Arc::new(move |slot, sign| sign_outbox.send(&Message::Sign { slot, sign })),
        simulated: &|note| outbox.send(&Message::Simulated(note.clone())),
        resuming: &|resuming| outbox.send(&Message::Resuming(resuming)),
        restart: &order.restart,
        unloads: order.job.run.unloads,
        surroundings: Some(Surroundings { launcher, folder: &order.folder, env: &order.env, writers: &order.writers }),
        threads: order.threads,
    };
    fmus.execute(&order.job, context, report);
}
