//! The supervisor's side of one worker: gives it a job, and watches for a crash, a hang or an interrupt.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

use super::CampaignError;
use super::crash_buffer::{CrashBuffer, Parts};
use super::job::{Job, Note, Round};
use super::protocol::{CRASH_BUFFER, Message, Order, Unfinished, broken};
use super::tail::{Tail, plain_line};
use super::unpacked_fmus::{Attempt, conclude};
use crate::engine::{Call, CallCounters, Fault, FaultKind, Restart, Run};
use crate::os::messages::{decode, encode};
use crate::os::process::{Family, describe_exit};
use crate::os::{Launcher, locked};

const POLL: Duration = Duration::from_millis(50);
/// How long a worker gets to leave of its own accord.
const GRACE: Duration = Duration::from_secs(1);
/// How long an instance gets to be freed, once nothing depends on it any more.
const CLEANUP: Duration = Duration::from_secs(30);

pub struct Worker {
    child: Child,
    orders: Option<ChildStdin>,
    messages: mpsc::Receiver<Message>,
    /// What the FMUs printed.
    console: Arc<Mutex<Tail>>,
    crash_buffer: Option<CrashBuffer>,
    // Dropped in this order: the processes go before their files.
    _family: Family,
    scratch: TempDir,
}

/// How watching a job ended.
enum Event {
    Finished(Result<Note, Unfinished>),
    Died(String),
    Hung(Call, Duration),
    Interrupted,
}

/// What a run has said so far.
struct Heard {
    logs: Vec<Tail>,
    simulated: Option<Note>,
}

impl Worker {
    pub fn start(launcher: &Launcher) -> io::Result<Self> {
        // The worker knows its folder before that exists, and so can remove it whenever this process is killed.
        let name = format!("adioss-{:016x}", RandomState::new().hash_one(()));
        let mut command = Command::from(launcher.command("worker"));
        command.args([&name, super::worker::VERSION]);
        let (mut child, family) =
            Family::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let scratch = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir()?;
        let (sender, messages) = mpsc::channel(256);
        let console = Arc::<Mutex<Tail>>::default();
        child.stdout.take().map(|pipe| tokio::spawn(read_messages(pipe, sender)));
        child.stderr.take().map(|pipe| tokio::spawn(read_console(pipe, console.clone())));
        Ok(Self { orders: child.stdin.take(), child, messages, console, crash_buffer: None, _family: family, scratch })
    }

    /// Whether it can take another job.
    pub fn is_ready(&mut self) -> bool {
        self.orders.is_some() && matches!(self.child.try_wait(), Ok(None))
    }

    /// Closing the pipe makes the worker end its run, wait for it and leave.
    pub async fn dismiss(&mut self) {
        self.orders = None;
        if tokio::time::timeout(GRACE, self.child.wait()).await.is_err() {
            _ = self.child.kill().await;
        }
    }

    /// Gives `None` after a crash with several FMUs at work, when only a run on one thread can tell whose it was.
    pub async fn attend(
        &mut self,
        round: &Round<'_>,
        index: usize,
        restart: Restart,
        threads: usize,
    ) -> Result<Option<Attempt>, CampaignError> {
        let job = &round.jobs[index];
        let path = self.scratch.path().join(CRASH_BUFFER);
        let unwritable = |error| CampaignError::Broken(format!("cannot write {}: {error}", path.display()));
        let crash_buffer = CrashBuffer::prepare(self.crash_buffer.take(), &path, &job.run).map_err(unwritable)?;
        let parts = crash_buffer.parts(&job.run);
        let (order, mut bytes) =
            (Order { job: job.clone(), restart, threads, scratch: self.scratch.path().to_owned() }, Vec::new());
        encode(&order, &[], &mut bytes).map_err(|error| CampaignError::Broken(error.to_string()))?;
        self.console_lines();
        if let Some(orders) = &mut self.orders {
            // If the worker is gone, its other pipe says so.
            _ = orders.write_all(&bytes).await;
        }
        let mut heard = Heard { logs: vec![Tail::default(); job.run.slots().len()], simulated: None };
        let event = self.watch(round, index, parts.counters, &mut heard).await;
        let calls: Vec<Call> = parts.counters.calls().map(|(call, _)| call).collect();
        if !matches!(event, Event::Finished(Ok(_) | Err(Unfinished::Restart(_)))) {
            self.dismiss().await;
        }
        let time = time_reached(&job.run, parts.counters);
        let fault = |call, kind, cause| Err(Unfinished::Fault(Fault { call, time, kind, cause }));
        let first = Call { slot: 0, version: 0 };
        let result = match (&event, calls.as_slice()) {
            (Event::Interrupted, _) => fault(first, FaultKind::Result, "was interrupted".into()),
            (Event::Hung(call, limit), _) => {
                let advice = if heard.simulated.is_none() { " (if it is only slow, raise --timeout)" } else { "" };
                fault(*call, FaultKind::Hang, format!("hung: a call took more than {} s{advice}", limit.as_secs_f64()))
            }
            (Event::Died(how), [call]) => fault(*call, FaultKind::Error, format!("crashed ({how})")),
            // A thread of its own, in the library that has just been unloaded.
            (Event::Died(how), []) if heard.simulated.is_some() && job.run.unloads => {
                fault(first, FaultKind::Error, format!("crashed ({how})"))
            }
            (Event::Died(_), [_, _, ..]) => return Ok(None),
            (Event::Died(how), []) => Err(broken(format!(
                "its process ended ({how}) outside any FMU call. {}",
                self.console_lines().join(" ")
            ))),
            (Event::Finished(result), _) => result.clone(),
        };
        let result = match (heard.simulated, result) {
            (Some(mut note), Err(unfinished)) if !matches!(event, Event::Finished(_)) => {
                if let (Unfinished::Fault(fault), false) = (unfinished, matches!(event, Event::Interrupted)) {
                    note.summary.cleanup = Some(fault);
                }
                complete(job, parts, &note).map(|()| note)
            }
            (_, result) => result,
        };
        let printed = || self.console_lines().into_iter().map(|line| format!("(printed) {line}"));
        let log =
            |slot: usize| heard.logs.get_mut(slot).map(Tail::take).into_iter().flatten().chain(printed()).collect();
        let ending = conclude(job, parts, result, log)?;
        self.crash_buffer = Some(crash_buffer);
        Ok(Some(ending))
    }

    async fn watch(&mut self, round: &Round<'_>, index: usize, counters: CallCounters<'_>, heard: &mut Heard) -> Event {
        let mut poll = tokio::time::interval_at(Instant::now() + POLL, POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // For each slot, the call that was last seen and for how many polls. Counting polls leaves out time asleep.
        let mut seen = vec![(0, 0_u32); heard.logs.len()];
        // The result, and the polls since: the process still frees its instances, and gives their licences back.
        let mut finished = None;
        loop {
            let event = tokio::select! {
                message = self.messages.recv() => match message {
                    Some(Message::Log { slot, line }) => {
                        heard.logs.get_mut(slot).into_iter().for_each(|log| log.push(line.clone()));
                        continue;
                    }
                    Some(Message::Simulated(note)) => {
                        heard.simulated = Some(note);
                        continue;
                    }
                    Some(Message::Finished(result)) => {
                        finished = Some((result, 0_u32));
                        continue;
                    }
                    Some(Message::Exited(how)) => Event::Died(how),
                    None => {
                        self.dismiss().await;
                        Event::Died(self.child.wait().await.map_or_else(|error| error.to_string(), describe_exit))
                    }
                },
                _ = poll.tick() => {
                    let is_over = heard.simulated.is_some() || finished.is_some();
                    let limit = if is_over { round.settings.timeout.min(CLEANUP) } else { round.settings.timeout };
                    round.reached(index, counters.rows());
                    let hung = counters.calls().filter(|(call, serial)| {
                        let (last, polls) = &mut seen[call.slot];
                        (*last, *polls) = (*serial, if last == serial { *polls + 1 } else { 0 });
                        POLL * *polls > limit
                    });
                    let hung = hung.map(|(call, _)| call).min_by_key(|call| call.slot);
                    finished.iter_mut().for_each(|(_, polls)| *polls += 1);
                    let is_late = finished.as_ref().is_some_and(|(_, polls)| POLL * *polls > limit);
                    let event = match hung {
                        Some(call) => Event::Hung(call, limit),
                        None if is_late || round.settings.interrupt.is_requested() => Event::Interrupted,
                        None => continue,
                    };
                    self.dismiss().await;
                    event
                }
            };
            return finished.map_or(event, |(result, _)| Event::Finished(result));
        }
    }

    fn console_lines(&self) -> Vec<String> {
        locked(&self.console).take()
    }
}

/// Finishes the table of a run whose process has ended after the last row.
fn complete(job: &Job, parts: Parts, note: &Note) -> Result<(), Unfinished> {
    if !job.partial.exists() {
        // It got as far as moving the table into the store.
        return Ok(());
    }
    parts.salvage(job, &serde_json::to_vec(note).map_err(broken)?).map_err(broken)?;
    job.store_table().map_err(broken)
}

/// The time of the last complete row, where the step that was under way began.
fn time_reached(run: &Run, counters: CallCounters) -> f64 {
    run.grid.time(counters.rows().saturating_sub(1))
}

async fn read_messages(pipe: ChildStdout, messages: mpsc::Sender<Message>) -> io::Result<()> {
    let (mut pipe, mut payload) = (BufReader::new(pipe), Vec::new());
    loop {
        payload.clear();
        let length = pipe.read_u32_le().await?;
        (&mut pipe).take(length.into()).read_to_end(&mut payload).await?;
        messages.send(decode(&payload, &mut [])?).await.map_err(io::Error::other)?;
    }
}

async fn read_console(pipe: ChildStderr, console: Arc<Mutex<Tail>>) -> io::Result<()> {
    let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
    while (&mut pipe).take(4096).read_until(b'\n', &mut line).await? > 0 {
        let text = plain_line(&String::from_utf8_lossy(&std::mem::take(&mut line)));
        if !text.is_empty() {
            locked(&console).push(text);
        }
    }
    Ok(())
}
