//! The two pipes to a child process, and what it means when they close.

use std::io::{self, Read};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::protocol::{GREETING, MAX_REPLY, Reply, Sign, VERSION};
use crate::escape::blanked;
use crate::fmu::{Log, ModelError};
use crate::os::messages::{Receiver, Sender};
use crate::os::process::End;

/// The most bytes that a command may print before the server's greeting.
const MAX_PREAMBLE: usize = 1 << 16;

/// Hears that a host is there.
pub type Signs = Arc<dyn Fn(Sign) + Send + Sync>;

pub struct Link {
    child: Child,
    /// Closing this pipe tells the other end to free the instance and end.
    requests: Option<Sender<ChildStdin>>,
    replies: Receiver<ChildStdout>,
    log: Option<Arc<dyn Log>>,
    /// If the child only leads to a server, and is not the instance's own process.
    signs: Option<Signs>,
}

impl Link {
    pub fn to_child(command: Command, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let failed = |error| ModelError::Machine(format!("got no process of its own: {error}"));
        let (child, requests, replies) = spawn(command).map_err(failed)?;
        Ok(Self { child, requests: Some(requests), replies: Receiver::new(replies), log: Some(log), signs: None })
    }

    /// Starts a `host` command, and makes sure that a server of this version answers.
    pub fn to_server(command: Command, log: Option<Arc<dyn Log>>, signs: Signs) -> Result<Self, ModelError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let failed = |cause: String| ModelError::Machine(format!("cannot reach its host: {cause}"));
        signs(Sign::Preparing);
        let (child, mut requests, mut replies) =
            spawn(command).map_err(|error| failed(format!("`{program}` cannot be started: {error}")))?;
        // If the command has ended, its other pipe says so.
        _ = requests.send(&VERSION, &[]);
        let version = greeting(&mut replies);
        let replies = Receiver::bounded(replies, MAX_REPLY);
        let mut link = Self { child, requests: Some(requests), replies, log, signs: Some(signs) };
        match version {
            Some(version) if version == VERSION => Ok(link),
            Some(version) => Err(failed(format!(
                "that has adioss {}, and this is {VERSION}; install the same version on both machines",
                blanked(&version, 40)
            ))),
            None => Err(failed(format!(
                "`{program}` ended{} with no answer; it must start `adioss host`, of version {VERSION}",
                link.how_it_ended()
            ))),
        }
    }

    /// A failure shows in the next [`Link::receive`], after the last log lines.
    pub fn send(&mut self, request: &impl Serialize, inputs: &[f64]) -> bool {
        let is_sent = self.requests.as_mut().is_some_and(|requests| requests.send(request, inputs).is_ok());
        if !is_sent {
            self.end();
        }
        is_sent
    }

    pub fn receive(&mut self, outputs: &mut [f64]) -> Result<Reply, ModelError> {
        loop {
            match self.replies.receive(outputs) {
                Ok(Reply::Line(severity, text)) => self.log.iter().for_each(|log| log.line(severity, &text)),
                Ok(Reply::Sign(sign)) => self.signs.iter().for_each(|hear| hear(sign)),
                Ok(Reply::Failed(error)) => return Err(error),
                Ok(Reply::Ended(end)) => {
                    // What the FMU printed last comes by another way, and may still be on it.
                    self.end();
                    return Err(end.into());
                }
                Ok(reply) => return Ok(reply),
                Err(_) if self.signs.is_some() => {
                    return Err(ModelError::Machine(format!(
                        "lost its host: the command ended{}",
                        self.how_it_ended()
                    )));
                }
                Err(error) => {
                    let ended = self.end().map(|status| End::from(status).into());
                    return Err(ended.unwrap_or_else(|| ModelError::Crashed(error.to_string())));
                }
            }
        }
    }

    pub fn call(&mut self, request: &impl Serialize, inputs: &[f64], outputs: &mut [f64]) -> Result<Reply, ModelError> {
        self.send(request, inputs);
        self.receive(outputs)
    }

    fn how_it_ended(&mut self) -> String {
        self.end().map(|status| format!(" ({})", End::from(status).how)).unwrap_or_default()
    }

    /// Gives the child five seconds to free its instance, which may hold a licence, and then kills it.
    fn end(&mut self) -> Option<ExitStatus> {
        self.requests = None;
        let pauses = (0..7).map(|doubling| 50 << doubling).chain(std::iter::repeat_n(5000, 1000));
        for microseconds in pauses {
            match self.child.try_wait().ok()? {
                Some(status) => return Some(status),
                None => std::thread::sleep(Duration::from_micros(microseconds)),
            }
        }
        self.child.kill().and_then(|()| self.child.wait()).ok()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.end();
    }
}

pub fn out_of_turn() -> ModelError {
    ModelError::Machine("got an answer out of turn from its process".into())
}

fn spawn(mut command: Command) -> io::Result<(Child, Sender<ChildStdin>, ChildStdout)> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (requests, replies) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((child, Sender::new(requests), replies))
}

/// The server's version. It is read by single bytes, so that none of the messages after it is.
fn greeting(pipe: &mut impl Read) -> Option<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    for _ in 0..MAX_PREAMBLE {
        pipe.read_exact(&mut byte).ok()?;
        match (byte, line.strip_prefix(GREETING.as_bytes())) {
            ([b'\n'], Some(version)) => return Some(String::from_utf8_lossy(version).into_owned()),
            ([b'\n'], None) => line.clear(),
            _ => line.extend(byte),
        }
    }
    None
}
