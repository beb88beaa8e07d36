//! The calls of FMI 1 Co-Simulation that the later versions have no like of.
//!
//! It has no initialisation mode: values are set, one call initialises, and only then can outputs be read.

use std::ffi::{c_char, c_void};

use super::Instance;
use super::log::Fmi2Logger;
use super::symbols::{Function, Handle, Status, Symbols};
use crate::fmu::ModelError;

/// FMI 1's Boolean.
type Bool1 = u8;
type Text = *const c_char;

/// It is passed by value.
#[repr(C)]
struct Callbacks {
    logger: Fmi2Logger,
    allocate: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    step_finished: *const c_void,
}

pub struct Fmi1Functions {
    instantiate: Function<unsafe extern "C" fn(Text, Text, Text, Text, f64, Bool1, Bool1, Callbacks, Bool1) -> Handle>,
    initialize: Function<unsafe extern "C" fn(Handle, f64, Bool1, f64) -> Status>,
    do_step: Function<unsafe extern "C" fn(Handle, f64, f64, Bool1) -> Status>,
}

impl Fmi1Functions {
    pub(super) fn find(symbols: &Symbols) -> Self {
        Self {
            instantiate: symbols.named("fmiInstantiateSlave"),
            initialize: symbols.named("fmiInitializeSlave"),
            do_step: symbols.named("fmiDoStep"),
        }
    }

    /// # Safety
    /// The three texts must be C strings that outlive the instance.
    pub(super) unsafe fn instantiate(
        &self,
        [name, token, location]: [Text; 3],
        traces: bool,
    ) -> Result<Handle, ModelError> {
        let callbacks = Callbacks {
            logger: super::log::adioss_fmi2_logger,
            allocate: super::calloc,
            free: super::free,
            step_finished: std::ptr::null(),
        };
        let (instantiate, kind) = (self.instantiate.pointer()?, c"application/x-fmu-sharedlibrary".as_ptr());
        // SAFETY: the signature is the standard's, and the rest is the caller's promise.
        Ok(unsafe { instantiate(name, token, location, kind, 0.0, 0, 0, callbacks, traces.into()) })
    }
}

impl Instance {
    pub(super) fn initialize1(&mut self, [start, stop]: [f64; 2]) -> Result<(), ModelError> {
        let function = self.functions.fmi1.initialize;
        // SAFETY: the handle is live, and the signature is the standard's.
        let status = unsafe { function.pointer()?(self.handle, start, 1, stop) };
        self.check(function.name, status)
    }

    pub(super) fn do_step1(&mut self, from: f64, length: f64) -> Result<(), ModelError> {
        let function = self.functions.fmi1.do_step;
        // SAFETY: the handle is live, and the signature is the standard's. The last step was accepted.
        let status = unsafe { function.pointer()?(self.handle, from, length, 1) };
        self.check(function.name, status)
    }
}
