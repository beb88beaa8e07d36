//! The supervisor's side of one worker: gives it a job, and watches for a crash, a hang or an interrupt.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

use super::CampaignError;
use super::crash_buffer::{CrashBuffer, Parts};
use super::job::{Ending, Job};
use super::note::Note;
use super::protocol::{CRASH_BUFFER, Message, Order, Resuming, Unfinished, broken};
use super::round::Round;
use super::run_folder::{NO_ROOM, RunFolder};
use super::sampling::sampled;
use super::tail::{Tail, plain_line};
use super::unpacked_fmus::{Attempt, conclude};
use crate::digest::Digest;
use crate::engine::{Call, CallCounters, Fault, FaultKind, Restart, Run};
use crate::fmu::host::{SILENCE, Sign};
use crate::os::messages::{decode, encode};
use crate::os::process::{End, Family};
use crate::os::{Launcher, files, locked};

const POLL: Duration = Duration::from_millis(50);
/// How long a worker gets to leave of its own accord.
const GRACE: Duration = Duration::from_secs(1);
/// How long an instance gets to be freed, once nothing depends on it any more.
const CLEANUP: Duration = Duration::from_secs(30);

pub struct Worker {
    orders: Option<ChildStdin>,
    messages: mpsc::Receiver<Message>,
    /// What the FMUs printed.
    console: Arc<Mutex<Tail>>,
    console_reader: Option<tokio::task::JoinHandle<io::Result<()>>>,
    crash_buffer: Option<CrashBuffer>,
    /// One that the last run has left untouched, with the data files of each slot. Making it takes longer than a short run.
    folder: Option<(RunFolder, Vec<BTreeMap<String, Digest>>)>,
    // Dropped in this order: the processes go before their files.
    family: Family,
    scratch: TempDir,
    runs: usize,
}

/// How watching a job ended.
enum Event {
    Finished(Result<Note, Unfinished>),
    Died(End),
    /// An instance has written into the shared working folder.
    Spoilt,
    Hung(Call, Duration),
    /// The instance's host has been silent, or has not got as far as the FMU, for so long.
    Lost(Call, Duration),
    Interrupted,
}

/// What a run has said so far.
struct Heard {
    logs: Vec<Tail>,
    resuming: Resuming,
    simulated: Option<Note>,
}

impl Worker {
    pub fn start(launcher: &Launcher) -> io::Result<Self> {
        // The worker knows its folder before that exists, and so can remove it whenever this process is killed.
        let name = format!("adioss-{:016x}", RandomState::new().hash_one(()));
        let mut command = Command::from(launcher.command("worker"));
        command.args([&name, super::worker::VERSION]).env_remove(super::slurm::MODULE_ENV);
        let mut family = Family::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (child, scratch) =
            (&mut family.child, files::private_folder(tempfile::Builder::new().prefix(&name).rand_bytes(0))?);
        let (sender, messages) = mpsc::channel(256);
        let console = Arc::<Mutex<Tail>>::default();
        child.stdout.take().map(|pipe| tokio::spawn(read_messages(pipe, sender)));
        let console_reader = child.stderr.take().map(|pipe| tokio::spawn(read_console(pipe, console.clone())));
        Ok(Self {
            orders: child.stdin.take(),
            messages,
            console,
            console_reader,
            crash_buffer: None,
            folder: None,
            family,
            scratch,
            runs: 0,
        })
    }

    /// Whether it can take another job.
    pub fn is_ready(&mut self) -> bool {
        self.orders.is_some() && !self.messages.is_closed()
    }

    /// Closing the pipe makes the worker end its run, wait for it and leave. Gives how it ended.
    pub async fn dismiss(&mut self) -> End {
        self.orders = None;
        _ = tokio::time::timeout(GRACE, async { while self.messages.recv().await.is_some() {} }).await;
        self.family.kill();
        self.family.child.wait().await.map_or_else(|error| End { how: error.to_string(), was_killed: true }, End::from)
    }

    /// One start of a job. The FMUs that write into their working folders are added to `writers`.
    pub async fn attend(
        &mut self,
        round: &Round<'_>,
        index: usize,
        restart: Restart,
        threads: usize,
        writers: &RefCell<BTreeSet<Digest>>,
    ) -> Result<Attempt, CampaignError> {
        let (job, scratch) = (&round.jobs[index], self.scratch.path().to_owned());
        self.runs += 1;
        let files: Vec<_> = job.run.slots().iter().map(|slot| slot.files.clone()).collect();
        self.folder.take_if(|(_, kept)| *kept != files).into_iter().for_each(|(folder, _)| folder.remove());
        let new = || RunFolder::create(scratch.join(format!("run-{}", self.runs)));
        let folder =
            self.folder.take().map_or_else(new, |(kept, _)| Ok(kept)).map_err(|error| self.unwritable(error))?;
        let (env, known) = (job.env.clone(), writers.borrow().clone());
        let order = Order { job: job.clone(), restart, threads, scratch, folder, env, writers: known };
        let attempt = self.carry_out(round, index, &order).await;
        if matches!(attempt, Ok(Attempt::Ended(Ending::Done(_)))) && order.folder.is_untouched() {
            self.folder = Some((order.folder, files));
            return attempt;
        }
        let written = job.run.slots().into_iter().enumerate().filter(|(slot, _)| order.folder.has_written(*slot));
        writers.borrow_mut().extend(written.map(|(_, slot)| slot.digest));
        order.folder.remove();
        attempt
    }

    fn unwritable(&self, error: io::Error) -> CampaignError {
        CampaignError::Broken(format!("cannot write to {}: {error}", self.scratch.path().display()))
    }

    async fn carry_out(&mut self, round: &Round<'_>, index: usize, order: &Order) -> Result<Attempt, CampaignError> {
        let (job, path, mut bytes) = (&order.job, order.scratch.join(CRASH_BUFFER), Vec::new());
        let crash_buffer =
            CrashBuffer::prepare(self.crash_buffer.take(), &path, &job.run).map_err(|error| self.unwritable(error))?;
        let parts = crash_buffer.parts(&job.run);
        encode(order, &[], &mut bytes).map_err(|error| CampaignError::Broken(error.to_string()))?;
        self.console_lines(job);
        if let Some(orders) = &mut self.orders {
            // If the worker is gone, its other pipe says so.
            _ = orders.write_all(&bytes).await;
        }
        let mut heard = Heard {
            logs: vec![Tail::default(); job.run.slots().len()],
            resuming: Resuming::default(),
            simulated: None,
        };
        let watching = self.watch(round, index, parts.counters, &order.folder, &mut heard);
        let (event, timings) = sampled(parts.counters, job.run.slots().len(), watching).await;
        let calls: Vec<Call> = parts.counters.calls().map(|(call, _)| call).collect();
        // The folder goes with the worker.
        let lacks_room = matches!(event, Event::Died(_)) && heard.simulated.is_none() && order.folder.is_full();
        let is_spoilt = heard.simulated.is_none() && order.folder.is_spoilt();
        if !matches!(event, Event::Finished(Ok(_) | Err(Unfinished::Restart(_)))) {
            self.dismiss().await;
            // An FMU's last words may still be in the pipe.
            if let Some(reader) = self.console_reader.take() {
                _ = tokio::time::timeout(GRACE, reader).await;
            }
        }
        let time = time_reached(&job.run, parts.counters);
        let fault = |call, kind, cause| Err(Unfinished::Fault(Fault { call, time, kind, cause }));
        let first = calls.first().copied().unwrap_or(Call { slot: 0, version: 0 });
        let result = match (&event, calls.len()) {
            (Event::Finished(result), _) => result.clone(),
            (Event::Interrupted, _) => fault(first, FaultKind::Result, "was interrupted".into()),
            _ if lacks_room => fault(first, FaultKind::Machine, NO_ROOM.into()),
            (Event::Spoilt, _) => Err(Unfinished::Restart(Restart::isolating())),
            _ if is_spoilt => Err(Unfinished::Restart(Restart::isolating())),
            (Event::Hung(call, limit), _) => {
                let advice = if heard.simulated.is_none() { " (if it is only slow, raise --timeout)" } else { "" };
                let what =
                    if job.run.invocation.is_some() { "it printed and wrote nothing for" } else { "a call took" };
                fault(*call, FaultKind::Hang, format!("hung: {what} more than {} s{advice}", limit.as_secs_f64()))
            }
            (Event::Lost(call, time), _) => {
                let cause = format!(
                    "got no answer from its host for {} s; the `host` command must start without a question, and within \
                     --timeout",
                    time.as_secs_f64()
                );
                fault(*call, FaultKind::Machine, cause)
            }
            (Event::Died(End { how, was_killed: true }), _) => {
                fault(first, FaultKind::Machine, format!("was killed from outside ({how})"))
            }
            // In no call, it was a thread of its own, in the library that has just been unloaded.
            (Event::Died(End { how, .. }), calls) if calls == 1 || heard.simulated.is_some() && job.run.unloads => {
                fault(first, FaultKind::Error, format!("crashed ({how})"))
            }
            (Event::Died(End { how, .. }), _) => Err(broken(format!(
                "its process ended ({how}) outside any FMU call. {}",
                self.console_lines(job).join(" ")
            ))),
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
        let is_stopped = matches!(event, Event::Interrupted) || round.settings.interrupt.is_requested();
        let result = result.map_err(|unfinished| {
            let doubted = doubted_states(job, heard.resuming, parts.counters.rows(), &unfinished);
            if doubted.is_empty() || is_stopped {
                unfinished
            } else {
                Unfinished::Restart(order.restart.replaying(doubted))
            }
        });
        let printed = || self.console_lines(job).into_iter().map(|line| format!("(printed) {line}"));
        let log =
            |slot: usize| heard.logs.get_mut(slot).map(Tail::take).into_iter().flatten().chain(printed()).collect();
        let ending = conclude(job, parts, result.map(|note| Note { timings, ..note }), log)?;
        self.crash_buffer = Some(crash_buffer);
        Ok(ending)
    }

    async fn watch(
        &mut self,
        round: &Round<'_>,
        index: usize,
        counters: CallCounters<'_>,
        folder: &RunFolder,
        heard: &mut Heard,
    ) -> Event {
        let mut poll = tokio::time::interval_at(Instant::now() + POLL, POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // For each slot, the call that was last seen and for how many polls. Counting polls leaves out time asleep.
        let mut seen = vec![(0, 0_u32); heard.logs.len()];
        // For each slot that has a host, its last sign and the polls since.
        let mut signs: Vec<Option<(Sign, u32)>> = vec![None; heard.logs.len()];
        // The result, and the polls since: the process still frees its instances, and gives their licences back.
        let mut finished = None;
        loop {
            let event = tokio::select! {
                message = self.messages.recv() => match message {
                    Some(Message::Log { slot, line }) => {
                        heard.logs.get_mut(slot).into_iter().for_each(|log| log.push(line.clone()));
                        continue;
                    }
                    Some(Message::Sign { slot, sign }) => {
                        signs.get_mut(slot).into_iter().for_each(|last| *last = Some((sign, 0)));
                        continue;
                    }
                    Some(Message::Resuming(resuming)) => {
                        heard.resuming = resuming;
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
                    None => Event::Died(self.dismiss().await),
                },
                _ = poll.tick() => {
                    let is_over = heard.simulated.is_some() || finished.is_some();
                    let limit = if is_over { round.settings.timeout.min(CLEANUP) } else { round.settings.timeout };
                    round.reached(index, counters.rows());
                    signs.iter_mut().flatten().for_each(|(_, polls)| *polls = polls.saturating_add(1));
                    let overdue = counters.calls().filter_map(|(call, serial)| {
                        let (last, polls) = &mut seen[call.slot];
                        (*last, *polls) = (serial, if *last == serial { *polls + 1 } else { 0 });
                        Some((call.slot, overdue(call, *polls, signs[call.slot], limit)?))
                    });
                    let overdue = overdue.min_by_key(|(slot, _)| *slot);
                    finished.iter_mut().for_each(|(_, polls)| *polls += 1);
                    let is_late = finished.as_ref().is_some_and(|(_, polls)| POLL * *polls > limit);
                    let event = match overdue {
                        Some((_, event)) => event,
                        None if is_late || round.settings.interrupt.is_requested() => Event::Interrupted,
                        None if !is_over && folder.is_spoilt() => Event::Spoilt,
                        None => continue,
                    };
                    self.dismiss().await;
                    event
                }
            };
            return finished.map_or(event, |(result, _)| Event::Finished(result));
        }
    }

    fn console_lines(&self, job: &Job) -> Vec<String> {
        let redacted = |line| job.env.values().fold(line, |line: String, env| env.variables.redact(&line));
        locked(&self.console).take().into_iter().map(|line| plain_line(&redacted(line))).collect()
    }
}

/// The restored modules that may be why a run has stopped after `rows`. No failure counts until they are replayed.
fn doubted_states(job: &Job, resuming: Resuming, rows: u64, unfinished: &Unfinished) -> Vec<String> {
    let Resuming { rows: checked, restored } = resuming;
    match unfinished {
        _ if rows == 0 || rows > job.most_steps => Vec::new(),
        Unfinished::Restart(_) | Unfinished::Fault(Fault { kind: FaultKind::Machine, .. }) => Vec::new(),
        Unfinished::Fault(fault) => {
            let module = job.run.identify(fault.call.slot, None).map(|(module, _)| module.to_owned());
            module.filter(|module| rows < checked && restored.contains(module)).map_or(restored, |module| vec![module])
        }
        Unfinished::Broken(_) => restored,
    }
}

/// What has become of a call that has lasted so many polls. An FMU hangs only if its host goes on saying that it runs.
fn overdue(call: Call, polls: u32, sign: Option<(Sign, u32)>, limit: Duration) -> Option<Event> {
    let (sign, silence) = sign.map_or((Sign::Running, Duration::ZERO), |(sign, since)| (sign, POLL * since.min(polls)));
    match POLL * polls > limit {
        _ if silence > SILENCE => Some(Event::Lost(call, SILENCE)),
        true if sign == Sign::Preparing || silence > limit / 2 => Some(Event::Lost(call, limit)),
        is_late => is_late.then_some(Event::Hung(call, limit)),
    }
}

/// Finishes the table of a run whose process has ended after the last row.
fn complete(job: &Job, parts: Parts, note: &Note) -> Result<(), Unfinished> {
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
        let text = String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned();
        if !text.trim().is_empty() {
            locked(&console).push(text);
        }
    }
    Ok(())
}
