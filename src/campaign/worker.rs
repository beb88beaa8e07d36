//! The worker's side: takes orders from a pipe, and gives each run a process in which no FMU has been before.

use std::fs::File;
use std::io::{self};
use std::sync::{Arc, Mutex};

use super::black_box::BlackBox;
use super::protocol::{BLACK_BOX, Message, Order, broken};
use super::workshop::{Station, Workshop};
use crate::os::messages::{Receiver, Sender};
use crate::os::process::{self, Aftermath};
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
    let (mut workshop, mut orders) = (Workshop::default(), Receiver::new(&pipes.from_parent));
    while let Ok(order) = orders.receive::<Order>(&mut []) {
        if let Err(setback) = workshop.prepare(&order.job, &order.scratch) {
            outbox.send(&Message::Finished(Err(setback)));
            break;
        }
        match process::in_fresh_process(&pipes.from_parent, || carry_out(&workshop, &order, launcher, &outbox))? {
            Aftermath::Ended(how) => outbox.send(&Message::Exited(how)),
            Aftermath::Spent => break,
        }
    }
    // The supervisor would do this, unless it was killed.
    if scratch_name.strip_prefix("adioss-").is_some_and(|random| u64::from_str_radix(random, 16).is_ok()) {
        _ = std::fs::remove_dir_all(std::env::temp_dir().join(scratch_name));
    }
    process::end_own_family();
    Ok(())
}

fn carry_out(workshop: &Workshop, order: &Order, launcher: &Launcher, outbox: &Outbox) {
    let report = |result| outbox.send(&Message::Finished(result));
    let black_box = match BlackBox::open(&order.scratch.join(BLACK_BOX)) {
        Ok(black_box) => black_box,
        Err(error) => return report(Err(broken(error))),
    };
    let log_outbox = outbox.clone();
    let station = Station {
        parts: black_box.parts(&order.job.run),
        listener: Arc::new(move |lane, line| log_outbox.send(&Message::Log { lane, line })),
        simulated: &|note| outbox.send(&Message::Simulated(note.clone())),
        hints: &order.hints,
        unloads: order.job.run.unloads,
        launcher: Some(launcher),
        threads: order.threads,
    };
    workshop.execute(&order.job, station, report);
}
