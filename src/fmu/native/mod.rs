//! An instance in this process: the only code that calls into an FMU.

/// Calls a function of the instance and gives its name and status.
macro_rules! invoke {
    ($instance:ident.$function:ident($($argument:expr),*)) => {{
        let function = &$instance.functions.$function;
        let (name, pointer) = (function.name, function.pointer()?);
        // SAFETY: the handle is live, the signature is the standard's, and callers pass buffers of the stated length.
        (name, unsafe { pointer($instance.handle, $($argument),*) })
    }};
}

/// Calls a function of the instance, and turns its status into a result.
macro_rules! call {
    ($instance:ident.$function:ident($($argument:expr),*)) => {{
        let (name, status) = invoke!($instance.$function($($argument),*));
        $instance.check(name, status)
    }};
}

mod advance;
mod batch;
mod clocks;
mod constants;
mod direct;
mod fmi1;
mod functions;
mod log;
mod messages;
mod ports;
mod symbols;
mod variables;

use std::ffi::{CString, c_char, c_void};
use std::path::{MAIN_SEPARATOR, Path};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use advance::{Stepped, Vector};
pub use clocks::Clocks;
pub use direct::Direct;
pub use variables::Variables;

use super::{Capabilities, Description, Interface, Log, ModelError, Setup, Standard};
use crate::os::library::Library;
use crate::os::{files, process};
use functions::{Fmi2Callbacks, Functions};
use log::Sink;
use messages::Messages;
use symbols::{Handle, Status};

const OK: Status = 0;
const WARNING: Status = 1;
const DISCARD: Status = 2;
const FATAL: Status = 4;

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

/// An unpacked FMU, as far as an instance needs it.
pub struct Unpacked<'a> {
    pub description: &'a Arc<Description>,
    pub folder: &'a Path,
    /// The library's path in the folder.
    pub library: &'a str,
}

/// What the last status still allows.
#[derive(Clone, Copy, PartialEq)]
enum Health {
    Sound,
    /// It may be restored or freed, but not terminated.
    Failed,
    /// It may not even be freed.
    Lost,
}

pub struct Instance {
    handle: Handle,
    standard: Standard,
    health: Health,
    /// Whether an earlier state may be restored, which the FMU is told at each step.
    rollback: bool,
    saved: *mut c_void,
    /// The start and stop time of an FMI 1 instance that is not initialised yet, and so has no outputs to read.
    awaited_times: Option<[f64; 2]>,
    functions: Functions,
    pub capabilities: Capabilities,
    sink: Arc<Sink>,
    library: Library,
    /// FMUs keep pointers to what they were instantiated with.
    lent: Option<(Box<Fmi2Callbacks>, [CString; 3])>,
    categories: Vec<CString>,
    messages: Messages,
}

// SAFETY: the standard lets any thread call an instance, one at a time, which `&mut self` ensures.
unsafe impl Send for Instance {}

impl Instance {
    pub fn new(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let description = fmu.description;
        let unoffered = || ModelError::Unsupported(format!("run as {}", setup.interface));
        let capabilities = description.capabilities(setup.interface).ok_or_else(unoffered)?.clone();
        let folder = std::path::absolute(fmu.folder).map_err(|error| ModelError::Load(error.to_string()))?;
        let library = Library::load(&folder.join(fmu.library))?;
        let traces = log.traces();
        let mut instance = Self {
            handle: null_mut(),
            standard: description.standard,
            health: Health::Sound,
            rollback: setup.rollback,
            saved: null_mut(),
            awaited_times: None,
            functions: Functions::find(&library, description.standard, &capabilities.identifier),
            capabilities,
            sink: Sink::register(&setup.name, log, description.clone()),
            library,
            lent: None,
            categories: Vec::new(),
            messages: Messages::of(description),
        };
        let resources = resource_location(&folder, description.standard);
        let texts = [&setup.name, &description.token, &resources].map(|text| c_text(text));
        instance.instantiate(setup.interface, texts, traces)?;
        instance.choose_log_categories(&description.log_categories, traces)?;
        Ok(instance)
    }

    fn instantiate(&mut self, interface: Interface, texts: [CString; 3], traces: bool) -> Result<(), ModelError> {
        let environment = self.sink.environment();
        let callbacks = Fmi2Callbacks {
            logger: log::adioss_fmi2_logger,
            allocate: calloc,
            free,
            step_finished: null(),
            environment,
        };
        let (callbacks, texts) = self.lent.insert((Box::new(callbacks), texts));
        let [name, token, resources] = texts.each_ref().map(|text| text.as_ptr());
        let resources = if texts[2].is_empty() { null() } else { resources };
        let (functions, steps) = (&self.functions, interface == Interface::CoSimulation);
        let (events, early) = (self.capabilities.event_mode.into(), self.capabilities.early_return.into());
        let logger = log::fmi3_logger;
        // SAFETY: the signatures are the standard's, and every pointer stays valid until the instance is freed.
        self.handle = unsafe {
            // Logging is on in FMI 3, where it would otherwise silence errors too.
            match self.standard {
                Standard::Fmi1 => functions.fmi1.instantiate([name, token, resources], traces)?,
                Standard::Fmi2 => {
                    let instantiate = functions.instantiate2.pointer()?;
                    instantiate(name, steps.into(), token, resources, &**callbacks, 0, traces.into())
                }
                Standard::Fmi3 if steps => {
                    let instantiate = functions.instantiate_stepping3.pointer()?;
                    instantiate(name, token, resources, 0, 1, events, early, null(), 0, environment, logger, null())
                }
                Standard::Fmi3 => {
                    functions.instantiate_exchange3.pointer()?(name, token, resources, 0, 1, environment, logger)
                }
            }
        };
        if self.handle.is_null() { Err(ModelError::Refused) } else { Ok(()) }
    }

    /// Turns on every category if `traces`, and otherwise only those for problems.
    fn choose_log_categories(&mut self, declared: &[String], traces: bool) -> Result<(), ModelError> {
        // FMI 2 logs errors even while logging is off, so it is turned on for the standard's own categories only.
        let prefix = if self.standard == Standard::Fmi2 { "logStatus" } else { "" };
        let is_problem = |name: &str| {
            let lower = name.to_lowercase();
            name.starts_with(prefix) && ["warning", "discard", "error", "fatal"].iter().any(|word| lower.contains(word))
        };
        self.categories = declared.iter().filter(|name| traces || is_problem(name)).map(|name| c_text(name)).collect();
        let categories: Vec<*const c_char> = self.categories.iter().map(|name| name.as_ptr()).collect();
        // No category stands for all of them.
        let (count, list) = (categories.len(), if categories.is_empty() { null() } else { categories.as_ptr() });
        // A refusal is of no consequence: the FMU then logs what it likes.
        if self.functions.set_logging3.exists() {
            invoke!(self.set_logging3(traces.into(), 0, null()));
            if count > 0 {
                invoke!(self.set_logging3(1, count, list));
            }
        } else if self.functions.set_logging2.exists() && (traces || count > 0) {
            invoke!(self.set_logging2(1, count, list));
        }
        Ok(())
    }

    /// Makes calls that the standard allows, but that some FMUs refuse and can do without.
    fn optionally(&mut self, calls: impl FnOnce(&mut Self) -> Result<(), ModelError>) -> Result<(), ModelError> {
        let result = calls(self);
        if self.health == Health::Lost {
            return result;
        }
        self.health = Health::Sound;
        Ok(())
    }

    /// Runs `set` in the mode in which structural parameters can be set.
    fn configure(&mut self, set: impl FnOnce(&mut Self) -> Result<(), ModelError>) -> Result<(), ModelError> {
        call!(self.enter_configuration3())?;
        set(self)?;
        call!(self.exit_configuration3())
    }

    /// Says whether there is such a call. FMI 3 passes the times on entering initialisation.
    fn set_up_experiment(&mut self, setup: &Setup, tolerance: Option<f64>) -> Result<bool, ModelError> {
        if self.standard == Standard::Fmi2 {
            let (defined, tolerance) = (tolerance.is_some().into(), tolerance.unwrap_or(0.0));
            call!(self.setup_experiment2(defined, tolerance, setup.start, 1, setup.stop))?;
        }
        Ok(self.standard == Standard::Fmi2)
    }

    fn enter_initialization(&mut self, setup: &Setup, tolerance: Option<f64>) -> Result<(), ModelError> {
        let (defined, tolerance) = (tolerance.is_some().into(), tolerance.unwrap_or(0.0));
        match self.standard {
            Standard::Fmi1 => {
                self.awaited_times = Some([setup.start, setup.stop]);
                Ok(())
            }
            Standard::Fmi2 => call!(self.enter_initialization2()),
            Standard::Fmi3 => call!(self.enter_initialization3(defined, tolerance, setup.start, 1, setup.stop)),
        }
    }

    pub fn exit_initialization(&mut self) -> Result<(), ModelError> {
        match self.awaited_times.take() {
            Some(times) => self.initialize1(times),
            None => call!(self.exit_initialization()),
        }
    }

    pub fn save(&mut self) -> Result<(), ModelError> {
        if !self.capabilities.saves_state {
            return Err(ModelError::Unsupported("save its state".into()));
        }
        // The standard lets a state be overwritten, but many FMUs then leak it.
        self.free_saved()?;
        let mut saved = null_mut();
        call!(self.get_state(&mut saved))?;
        self.saved = saved;
        Ok(())
    }

    pub fn restore(&mut self) -> Result<(), ModelError> {
        if self.saved.is_null() || self.health == Health::Lost {
            return Err(ModelError::Unsupported("restore its state, since none is saved".into()));
        }
        call!(self.set_state(self.saved))?;
        self.health = Health::Sound;
        Ok(())
    }

    /// `ours` and then the FMU's state. A copy of the process asks for it, since FMUs crash in that, or change their course.
    pub fn serialise(&mut self, patience: Duration, ours: &impl Serialize) -> Option<Vec<u8>> {
        // A state that holds addresses is of no use to another process.
        if !self.capabilities.saves_state || !self.capabilities.serializes_state || self.messages.has_addresses() {
            return None;
        }
        process::in_copy(patience, || Some([postcard::to_stdvec(ours).ok()?, self.state_bytes().ok()?].concat()))
    }

    fn state_bytes(&mut self) -> Result<Vec<u8>, ModelError> {
        let (mut state, mut size) = (null_mut(), 0);
        call!(self.get_state(&mut state))?;
        call!(self.state_size(state, &mut size))?;
        let mut bytes = vec![0; size];
        call!(self.serialise(state, bytes.as_mut_ptr(), size)).map(|()| bytes)
    }

    /// Gives the FMU its part of what [`Instance::serialise`] made, and returns ours.
    pub fn deserialise<T: DeserializeOwned>(&mut self, state: &[u8]) -> Result<T, ModelError> {
        let unreadable = |_| ModelError::Unsupported("take the state of another instance".into());
        let (ours, bytes) = postcard::take_from_bytes(state).map_err(unreadable)?;
        // A copy is aligned for any type that the FMU may take it for.
        let (bytes, mut saved) = (bytes.to_vec(), null_mut());
        self.free_saved()?;
        call!(self.deserialise(bytes.as_ptr(), bytes.len(), &mut saved))?;
        self.saved = saved;
        self.restore().map(|()| ours)
    }

    fn free_saved(&mut self) -> Result<(), ModelError> {
        let mut saved = std::mem::replace(&mut self.saved, null_mut());
        if saved.is_null() || !self.functions.free_state.exists() { Ok(()) } else { call!(self.free_state(&mut saved)) }
    }

    pub fn finish(&mut self, unload: bool) -> Result<(), ModelError> {
        let terminated = self.terminate();
        self.free();
        if unload && self.health != Health::Lost {
            self.library.unload();
        }
        // Nothing may be called any more.
        self.health = Health::Lost;
        terminated
    }

    fn free(&mut self) {
        if self.health != Health::Lost {
            // There is nobody left to tell of a failure, but a fatal one still counts below.
            drop(self.free_saved());
        }
        let handle = std::mem::replace(&mut self.handle, null_mut());
        match self.functions.free.pointer() {
            _ if handle.is_null() => {}
            // SAFETY: the handle is live, and is not used again.
            Ok(free) if self.health != Health::Lost => unsafe { free(handle) },
            _ => std::mem::forget(self.lent.take()),
        }
    }

    fn terminate(&mut self) -> Result<(), ModelError> {
        if self.health != Health::Sound || self.awaited_times.is_some() {
            return Ok(());
        }
        // OpenModelica's FMUs refuse to free a state once they have terminated. A refusal is no reason to fail a whole run.
        drop(self.free_saved());
        if self.health == Health::Sound { call!(self.terminate()) } else { Ok(()) }
    }

    #[inline]
    pub fn check(&mut self, function: &'static str, status: Status) -> Result<(), ModelError> {
        if status == OK { Ok(()) } else { self.check_unusual(function, status) }
    }

    #[cold]
    fn check_unusual(&mut self, function: &'static str, status: Status) -> Result<(), ModelError> {
        let (name, health) = match status {
            WARNING => {
                self.sink.warning_from(function);
                return Ok(());
            }
            DISCARD => ("discard", self.health),
            FATAL => ("fatal", Health::Lost),
            // Only a step that we did not allow to run on in the background can be pending.
            5 => ("pending", Health::Lost),
            _ => ("error", Health::Failed),
        };
        self.health = health;
        // An FMU may remove the file that it could not write, and on a host nobody else sees the disk.
        let cause = std::io::Error::last_os_error();
        if files::is_out_of_space(&cause) {
            return Err(ModelError::Machine(format!("could not write a file: {cause}; free some space on its disk")));
        }
        Err(ModelError::Status { function: function.into(), status: name.into() })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.free();
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// FMI 2 takes a `file:///` URI of the resources, and FMI 1 one of the whole FMU. FMI 3 takes a path that ends in a
/// separator, and none where there is no such folder.
fn resource_location(unpacked: &Path, standard: Standard) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let folder = if standard == Standard::Fmi1 { unpacked.to_owned() } else { unpacked.join("resources") };
    let path = folder.to_string_lossy();
    match standard {
        Standard::Fmi1 | Standard::Fmi2 => {
            let path = path.replace(MAIN_SEPARATOR, "/");
            format!("file:///{}", utf8_percent_encode(path.strip_prefix('/').unwrap_or(&path), RESERVED))
        }
        Standard::Fmi3 if folder.is_dir() => format!("{path}{MAIN_SEPARATOR}"),
        Standard::Fmi3 => String::new(),
    }
}
