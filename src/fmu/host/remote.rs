//! The stand-in for an instance in another process.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::link::{Link, out_of_turn};
use super::protocol::{Opening, Reply, Request};
use crate::fmu::native::Unpacked;
use crate::fmu::{Description, Log, Model, ModelError, Part, Progress, Setup, Span, States, Ticked, Value};
use crate::table::{Kind, Texts};

pub struct Remote {
    link: Link,
    /// The places of the inputs that are strings.
    text_inputs: Vec<usize>,
}

impl Remote {
    /// In a process of its own on this machine. `host` starts `adioss host`.
    pub fn new(mut host: Command, fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        host.arg("--unpacked").arg(fmu.folder).args(["--library", fmu.library]);
        let traces = log.traces();
        Self::open(Link::to_child(host, log)?, fmu.description, setup, traces)
    }

    /// Over a link whose other end waits for the [`Opening`].
    pub(super) fn open(mut link: Link, fmu: &Description, setup: &Setup, traces: bool) -> Result<Self, ModelError> {
        let is_text = |name: &str| fmu.port(name, &setup.parameters).is_some_and(|port| port.kind == Kind::Text);
        let text_inputs = (0..setup.inputs.len()).filter(|&place| is_text(&setup.inputs[place])).collect();
        link.call(&Opening { setup: setup.clone(), traces }, &[], &mut [])?;
        Ok(Self { link, text_inputs })
    }

    fn order(&mut self, request: &Request) -> Result<(), ModelError> {
        self.link.call(request, &[], &mut []).map(drop)
    }

    fn read(
        &mut self,
        request: &Request,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        let Reply::Outputs(progress, strings) = self.link.call(request, inputs, outputs)? else {
            return Err(out_of_turn());
        };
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
}

impl Model for Remote {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        let request = Request::Exchange(inputs.map(|inputs| self.strings_in(inputs, texts)));
        self.read(&request, inputs.unwrap_or_default(), outputs, texts).map(drop)
    }

    fn exchange_part(
        &mut self,
        part: &Part,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        self.read(&Request::ExchangePart(part.clone(), self.strings_in(inputs, texts)), inputs, outputs, texts)
            .map(drop)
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
        match self.link.call(&Request::Get(variable.into()), &[], &mut [])? {
            Reply::Value(value) => Ok(value),
            _ => Err(out_of_turn()),
        }
    }

    fn ticked(&mut self, watched: &[usize]) -> Result<Ticked, ModelError> {
        match self.link.call(&Request::Ticked(watched.into()), &[], &mut [])? {
            Reply::Ticked(ticked) => Ok(ticked),
            _ => Err(out_of_turn()),
        }
    }

    fn set_slopes(&mut self, slopes: &[(usize, f64)]) -> Result<(), ModelError> {
        self.order(&Request::Slopes(slopes.into()))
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

    fn serialise(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, ModelError> {
        match self.link.call(&Request::Serialise(patience), &[], &mut [])? {
            Reply::Serialised(state) => Ok(state),
            _ => Err(out_of_turn()),
        }
    }

    fn deserialise(&mut self, state: &[u8]) -> Result<(), ModelError> {
        self.order(&Request::Deserialise(state.into()))
    }

    fn states(&mut self) -> Result<States, ModelError> {
        match self.link.call(&Request::States, &[], &mut [])? {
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
