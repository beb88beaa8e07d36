//! The step of an FMI 2 FMU whose ports are all real: three calls, with nothing looked up between them.

use std::ffi::c_void;

use super::functions::{Accessor, Bool2, Handle, Status};
use super::{Instance, OK, Variables};
use crate::fmu::{Span, Type};

type Access = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void) -> Status;

pub struct Direct {
    set: Access,
    step: unsafe extern "C" fn(Handle, f64, f64, Bool2) -> Status,
    get: Access,
    inputs: Vec<u32>,
    outputs: Vec<u32>,
}

/// The call that did not return OK. The later ones were not made.
pub enum FailedCall {
    Set(Status),
    Step(Status),
    Get(Status),
}

impl Direct {
    pub fn of(instance: &Instance, variables: &Variables) -> Option<Self> {
        let (functions, real) = (&instance.functions, Accessor::index(Type::Float64));
        let (Accessor::Fmi2(set), Accessor::Fmi2(get)) = (functions.setters[real], functions.getters[real]) else {
            return None;
        };
        let (inputs, outputs) = variables.direct_references()?;
        let (set, step, get) = (set.pointer().ok()?, functions.do_step2.pointer().ok()?, get.pointer().ok()?);
        Some(Self { set, step, get, inputs, outputs })
    }

    /// `instance` is the one that this was made for.
    #[inline(always)]
    pub fn step(
        &self,
        instance: &mut Instance,
        span: &Span,
        inputs: &[f64],
        outputs: &mut [f64],
    ) -> Result<(), FailedCall> {
        let check = |status, failed_call: fn(Status) -> FailedCall| {
            if status == OK { Ok(()) } else { Err(failed_call(status)) }
        };
        let (handle, given, wanted) =
            (instance.handle, inputs.len().min(self.inputs.len()), outputs.len().min(self.outputs.len()));
        // SAFETY: the handle is live, the FMU is told of no more values than both arrays hold, and a setter only reads.
        unsafe {
            check((self.set)(handle, self.inputs.as_ptr(), given, inputs.as_ptr().cast_mut().cast()), FailedCall::Set)?;
            check((self.step)(handle, span.from, span.length, (!instance.rollback).into()), FailedCall::Step)?;
            check((self.get)(handle, self.outputs.as_ptr(), wanted, outputs.as_mut_ptr().cast()), FailedCall::Get)
        }
    }
}
