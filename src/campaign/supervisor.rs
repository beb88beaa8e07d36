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
use super::black_box::BlackBox;
use super::job::{Ending, Note, Round};
use super::protocol::{BLACK_BOX, Message, Order, Setback, broken};
use super::tail::{Tail, plain_line};
use super::workshop::conclude;
use crate::engine::{Call, Fault, Gauges, Run};
use crate::os::messages::{decode, encode};
use crate::os::process::{Family, describe_exit};
use crate::os::{Launcher, locked};

const POLL: Duration = Duration::from_millis(50);
/// How long a worker gets to leave of its own accord.
const GRACE: Duration = Duration::from_secs(1);

pub struct Worker {
    child: Child,
    orders: Option<ChildStdin>,
    messages: mpsc::Receiver<Message>,
    /// What the FMUs printed.
    console: Arc<Mutex<Tail>>,
    black_box: Option<BlackBox>,
    // Dropped in this order: the processes go before their files.
    _family: Family,
    scratch: TempDir,
}

/// How watching a job ended.
enum Event {
    Finished(Result<Note, Setback>),
    Died(String),
    Hung(Call),
    Interrupted,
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
        Ok(Self { orders: child.stdin.take(), child, messages, console, black_box: None, _family: family, scratch })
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
        threads: usize,
    ) -> Result<Option<Ending>, CampaignError> {
        let job = &round.jobs[index];
        let path = self.scratch.path().join(BLACK_BOX);
        let unwritable = |error| CampaignError::Broken(format!("cannot write {}: {error}", path.display()));
        let black_box = BlackBox::prepare(self.black_box.take(), &path, &job.run).map_err(unwritable)?;
        let parts = black_box.parts(&job.run);
        let (order, mut bytes) =
            (Order { job: job.clone(), threads, scratch: self.scratch.path().to_owned() }, Vec::new());
        encode(&order, &[], &mut bytes).map_err(|error| CampaignError::Broken(error.to_string()))?;
        self.console_lines();
        if let Some(orders) = &mut self.orders {
            // If the worker is gone, its other pipe says so.
            _ = orders.write_all(&bytes).await;
        }
        let mut logs = vec![Tail::default(); job.run.lanes().len()];
        let event = self.watch(round, index, parts.gauges, &mut logs).await;
        let calls: Vec<Call> = parts.gauges.calls().map(|(call, _)| call).collect();
        if !matches!(event, Event::Finished(Ok(_))) {
            self.dismiss().await;
        }
        let fault =
            |call, cause| Err(Setback::Fault(Fault { call, time: time_reached(&job.run, parts.gauges), cause }));
        let result = match (event, calls.as_slice()) {
            (Event::Finished(result), _) => result,
            (Event::Interrupted, _) => fault(Call { lane: 0, version: 0 }, "was interrupted".into()),
            (Event::Hung(call), _) => {
                let limit = round.settings.timeout.as_secs_f64();
                fault(call, format!("hung: a call took more than {limit} s (if it is only slow, raise --timeout)"))
            }
            (Event::Died(how), [call]) => fault(*call, format!("crashed ({how})")),
            (Event::Died(_), [_, _, ..]) => return Ok(None),
            (Event::Died(how), []) => Err(broken(format!(
                "its process ended ({how}) outside any FMU call. {}",
                self.console_lines().join(" ")
            ))),
        };
        let printed = || self.console_lines().into_iter().map(|line| format!("(printed) {line}"));
        let log = |lane: usize| logs.get_mut(lane).map(Tail::take).into_iter().flatten().chain(printed()).collect();
        let ending = conclude(job, parts, result, log)?;
        self.black_box = Some(black_box);
        Ok(Some(ending))
    }

    async fn watch(&mut self, round: &Round<'_>, index: usize, gauges: Gauges<'_>, logs: &mut [Tail]) -> Event {
        let mut poll = tokio::time::interval_at(Instant::now() + POLL, POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // For each lane, the call that was last seen and for how many polls. Counting polls leaves out time asleep.
        let mut seen = vec![(0, 0_u32); logs.len()];
        let mut finished = None;
        loop {
            let exit = tokio::select! {
                message = self.messages.recv() => match message {
                    Some(Message::Log { lane, line }) => {
                        logs.get_mut(lane).into_iter().for_each(|log| log.push(line.clone()));
                        continue;
                    }
                    Some(Message::Finished(Ok(note))) => {
                        finished = Some(note);
                        continue;
                    }
                    Some(Message::Finished(setback)) => return Event::Finished(setback),
                    Some(Message::Exited(how)) => how,
                    None => {
                        self.dismiss().await;
                        self.child.wait().await.map_or_else(|error| error.to_string(), describe_exit)
                    }
                },
                _ = poll.tick() => {
                    if round.settings.interrupt.is_requested() {
                        return Event::Interrupted;
                    }
                    round.reached(index, gauges.rows());
                    for (call, serial) in gauges.calls() {
                        let (last, polls) = &mut seen[call.lane];
                        (*last, *polls) = (serial, if *last == serial { *polls + 1 } else { 0 });
                        if POLL * *polls > round.settings.timeout {
                            return Event::Hung(call);
                        }
                    }
                    continue;
                }
            };
            return finished.map_or(Event::Died(exit), |note| Event::Finished(Ok(note)));
        }
    }

    fn console_lines(&self) -> Vec<String> {
        locked(&self.console).take()
    }
}

/// The time of the last complete row, where the step that was under way began.
fn time_reached(run: &Run, gauges: Gauges) -> f64 {
    run.grid.time(gauges.rows().saturating_sub(1))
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
