//! An instance in this process: the only code that calls into an FMU.

/// Calls a function of the instance and gives its name and status.
macro_rules! invoke {
    ($instance:ident.$function:ident($($argument:expr),*)) => {{
        let function = $instance.functions.$function;
        let pointer = function.pointer()?;
        // SAFETY: the handle is live, the signature is the standard's, and callers pass buffers of the stated length.
        (function.name, unsafe { pointer($instance.handle, $($argument),*) })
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
mod direct;
mod functions;
mod log;
mod variables;

use std::ffi::{CString, c_char, c_void};
use std::path::{MAIN_SEPARATOR, Path};
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub use advance::{Events, Stepped, Vector};
pub use direct::{Direct, Snag};
pub use variables::{Inputs, Variables};

use super::{Capabilities, Description, Interface, Log, ModelError, Setup, Standard};
use crate::os::library::Library;
use clocks::Clock;
use functions::{Fmi2Callbacks, Functions, Handle, Status};
use log::Sink;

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
    functions: Functions,
    pub capabilities: Capabilities,
    clocks: Vec<Clock>,
    sink: Arc<Sink>,
    library: Library,
    /// FMUs keep pointers to what they were instantiated with.
    lent: Option<(Box<Fmi2Callbacks>, [CString; 3])>,
    categories: Vec<CString>,
}

// SAFETY: the standard lets any thread call an instance, one at a time, which `&mut self` ensures.
unsafe impl Send for Instance {}

impl Instance {
    pub fn new(fmu: &Unpacked, setup: &Setup, log: Arc<dyn Log>) -> Result<Self, ModelError> {
        let description = fmu.description;
        let unoffered = || ModelError::Unsupported(format!("run as {}", setup.interface));
        let capabilities = description.capabilities(setup.interface).ok_or_else(unoffered)?.clone();
        let folder = std::path::absolute(fmu.folder).map_err(|error| ModelError::Load(error.to_string()))?;
        let library = Library::load(&folder.join(fmu.library)).map_err(ModelError::Load)?;
        let mut instance = Self {
            handle: null_mut(),
            standard: description.standard,
            health: Health::Sound,
            rollback: setup.rollback,
            saved: null_mut(),
            functions: Functions::find(&library, description.standard, &capabilities.identifier),
            capabilities,
            clocks: Clock::all_of(description, setup.start),
            sink: Sink::register(&setup.name, log, description.clone()),
            library,
            lent: None,
            categories: Vec::new(),
        };
        let resources = resource_location(&folder.join("resources"), description.standard);
        instance
            .instantiate(setup.interface, [&setup.name, &description.token, &resources].map(|text| c_text(text)))?;
        instance.log_only_problems(&description.log_categories)?;
        Ok(instance)
    }

    fn instantiate(&mut self, interface: Interface, texts: [CString; 3]) -> Result<(), ModelError> {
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
        let (functions, steps) = (&self.functions, interface == Interface::CoSimulation);
        let (events, early) = (self.capabilities.event_mode.into(), self.capabilities.early_return.into());
        let logger = log::fmi3_logger;
        // SAFETY: the signatures are the standard's, and every pointer stays valid until the instance is freed.
        self.handle = unsafe {
            // Logging is on in FMI 3, where it would otherwise silence errors too.
            match self.standard {
                Standard::Fmi2 => {
                    functions.instantiate2.pointer()?(name, steps.into(), token, resources, &**callbacks, 0, 0)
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
        if self.handle.is_null() {
            return Err(ModelError::Load("it refused to make an instance".into()));
        }
        Ok(())
    }

    fn log_only_problems(&mut self, declared: &[String]) -> Result<(), ModelError> {
        // FMI 2 logs errors even while logging is off, so it is turned on for the standard's own categories only.
        let prefix = if self.standard == Standard::Fmi2 { "logStatus" } else { "" };
        let is_problem = |name: &&String| {
            let lower = name.to_lowercase();
            name.starts_with(prefix) && ["warning", "discard", "error", "fatal"].iter().any(|word| lower.contains(word))
        };
        self.categories = declared.iter().filter(is_problem).map(|name| c_text(name)).collect();
        let categories: Vec<*const c_char> = self.categories.iter().map(|name| name.as_ptr()).collect();
        // A refusal is of no consequence: the FMU then logs what it likes.
        if !categories.is_empty() && self.functions.set_logging2.exists() {
            invoke!(self.set_logging2(1, categories.len(), categories.as_ptr()));
        } else if !categories.is_empty() && self.functions.set_logging3.exists() {
            invoke!(self.set_logging3(1, categories.len(), categories.as_ptr()));
        }
        Ok(())
    }

    /// Runs `set` in the mode in which structural parameters can be set.
    fn configure(&mut self, set: impl FnOnce(&mut Self) -> Result<(), ModelError>) -> Result<(), ModelError> {
        call!(self.enter_configuration3())?;
        set(self)?;
        call!(self.exit_configuration3())
    }

    /// The stop time stays undeclared, since an FMU must fail on a step that rounding takes past it.
    fn enter_initialization(&mut self, start: f64, tolerance: Option<f64>) -> Result<(), ModelError> {
        let (defined, tolerance) = (tolerance.is_some(), tolerance.unwrap_or(0.0));
        if self.standard == Standard::Fmi3 {
            return call!(self.enter_initialization3(defined.into(), tolerance, start, 0, 0.0));
        }
        call!(self.setup_experiment2(defined.into(), tolerance, start, 0, 0.0))?;
        call!(self.enter_initialization2())
    }

    pub fn exit_initialization(&mut self) -> Result<(), ModelError> {
        call!(self.exit_initialization())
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

    fn free_saved(&mut self) -> Result<(), ModelError> {
        let mut saved = std::mem::replace(&mut self.saved, null_mut());
        if saved.is_null() || !self.functions.free_state.exists() { Ok(()) } else { call!(self.free_state(&mut saved)) }
    }

    pub fn terminate(&mut self) -> Result<(), ModelError> {
        if self.health != Health::Sound {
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
        Err(ModelError::Status { function: function.into(), status: name.into() })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if self.health != Health::Lost {
            // There is nobody left to tell of a failure, but a fatal one still counts below.
            drop(self.free_saved());
        }
        if self.health == Health::Lost {
            self.library.abandon();
            std::mem::forget(self.lent.take());
        } else if let (false, Ok(free)) = (self.handle.is_null(), self.functions.free.pointer()) {
            // SAFETY: the handle is live, and is not used again.
            unsafe { free(self.handle) }
        }
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// FMI 2 takes a `file:///` URI, and FMI 3 a path that ends in a separator.
fn resource_location(folder: &Path, standard: Standard) -> String {
    let path = folder.to_string_lossy();
    if standard == Standard::Fmi3 {
        return format!("{path}{MAIN_SEPARATOR}");
    }
    let encode = |byte: u8| match char::from(byte) {
        plain if plain.is_ascii_alphanumeric() || "/:-._~".contains(plain) => plain.to_string(),
        _ => format!("%{byte:02X}"),
    };
    let path: String = path.replace(MAIN_SEPARATOR, "/").bytes().map(encode).collect();
    format!("file:///{}", path.strip_prefix('/').unwrap_or(&path))
}
