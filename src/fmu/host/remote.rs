//! The stand-in for an instance that has a process of its own.

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::protocol::{Opening, Reply, Request};
use crate::fmu::native::Unpacked;
use crate::fmu::{Log, Model, ModelError, Progress, Setup, Span, States, Value};
use crate::os::messages::{Receiver, Sender};
use crate::os::process::End;
use crate::table::{Kind, Texts};

pub struct Remote {
    child: Child,
    /// Closing this pipe tells the child to free the instance and end.
    requests: Option<Sender<ChildStdin>>,
    replies: Receiver<ChildStdout>,
    log: Arc<dyn Log>,
    /// The places of the inputs that are strings.
    text_inputs: Vec<usize>,
}

impl Remote {
    pub fn new(mut host: Command, fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let failed = |error: io::Error| ModelError::Machine(format!("got no process of its own: {error}"));
        let mut child = host.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let requests = child.stdin.take().map(Sender::new);
        let replies = Receiver::new(child.stdout.take().ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?);
        let is_text =
            |name: &str| fmu.description.port(name, &setup.parameters).is_some_and(|port| port.kind == Kind::Text);
        let text_inputs = (0..setup.inputs.len()).filter(|&place| is_text(&setup.inputs[place])).collect();
        let (folder, library) = (fmu.folder.into(), fmu.library.into());
        let opening = Opening { folder, library, setup: setup.clone(), traces: log.traces() };
        let mut remote = Self { child, requests, replies, log, text_inputs };
        remote.call(&opening, &[], &mut [])?;
        Ok(remote)
    }

    fn call(&mut self, request: &impl Serialize, inputs: &[f64], outputs: &mut [f64]) -> Result<Reply, ModelError> {
        let is_sent = self.requests.as_mut().is_some_and(|requests| requests.send(request, inputs).is_ok());
        if !is_sent {
            self.end();
        }
        // Also when the child is gone, since its last log lines may still be in the pipe.
        loop {
            match self.replies.receive(outputs) {
                Ok(Reply::Line(severity, text)) => self.log.line(severity, &text),
                Ok(Reply::Failed(error)) => return Err(error),
                Ok(reply) => return Ok(reply),
                Err(error) => {
                    let ended = self.end().map(|status| End::from(status).into());
                    return Err(ended.unwrap_or_else(|| ModelError::Crashed(error.to_string())));
                }
            }
        }
    }

    fn order(&mut self, request: &Request) -> Result<(), ModelError> {
        self.call(request, &[], &mut []).map(drop)
    }

    fn read(
        &mut self,
        request: &Request,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        let Reply::Outputs(progress, strings) = self.call(request, inputs, outputs)? else { return Err(out_of_turn()) };
        texts.merge(&strings);
        Ok(progress)
    }

    fn strings_in(&self, inputs: &[f64], texts: &Texts) -> Texts {
        let mut strings = Texts::default();
        for &place in &self.text_inputs {
            strings.cell(texts.text(inputs[place]));
        }
        strings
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

fn out_of_turn() -> ModelError {
    ModelError::Crashed("its process answered out of turn".into())
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.end();
    }
}

impl Model for Remote {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        let request = Request::Exchange(inputs.map(|inputs| self.strings_in(inputs, texts)));
        self.read(&request, inputs.unwrap_or_default(), outputs, texts).map(drop)
    }

    fn leave_initialisation(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.read(&Request::LeaveInitialisation, &[], outputs, texts).map(drop)
    }

    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.read(&Request::Start, &[], outputs, texts).map(drop)
    }

    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        self.read(&Request::Step(span, self.strings_in(inputs, texts)), inputs, outputs, texts)
    }

    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        match self.call(&Request::Get(variable.into()), &[], &mut [])? {
            Reply::Value(value) => Ok(value),
            _ => Err(out_of_turn()),
        }
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        self.order(&Request::Tune(parameters.into()))
    }

    fn save(&mut self) -> Result<(), ModelError> {
        self.order(&Request::Save)
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        self.order(&Request::Restore)
    }

    fn states(&mut self) -> Result<States, ModelError> {
        match self.call(&Request::States, &[], &mut [])? {
            Reply::States(states) => Ok(states),
            _ => Err(out_of_turn()),
        }
    }

    fn set_states(&mut self, time: f64, states: &States) -> Result<(), ModelError> {
        self.order(&Request::SetStates(time, states.clone()))
    }

    fn finish(&mut self, unload: bool) -> Result<(), ModelError> {
        self.order(&Request::Finish { unload })
    }
}
