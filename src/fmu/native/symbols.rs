//! Finds a function in an FMU's library, by its name in the FMU's version of FMI.

use std::ffi::{c_int, c_void};

use crate::fmu::{ModelError, Standard};
use crate::os::library::Library;

pub type Handle = *mut c_void;

pub type Status = c_int;

/// A function that the library may lack, which matters only once it is called.
#[derive(Clone, Copy)]
pub struct Function<F> {
    pub name: &'static str,
    pointer: Option<F>,
}

impl<F: Copy> Function<F> {
    #[inline]
    pub fn pointer(&self) -> Result<F, ModelError> {
        self.pointer.ok_or_else(|| self.missing())
    }

    #[cold]
    fn missing(&self) -> ModelError {
        ModelError::Load(format!("its library lacks the function {}", self.name))
    }

    pub fn exists(&self) -> bool {
        self.pointer.is_some()
    }
}

pub(super) struct Symbols<'a> {
    pub library: &'a Library,
    pub standard: Standard,
    pub identifier: &'a str,
}

impl Symbols<'_> {
    /// `F` must be the type that the standard gives the function. A name is empty in a version that lacks it.
    pub fn find<F>(&self, [fmi2, fmi3]: [&'static str; 2]) -> Function<F> {
        self.named(match self.standard {
            Standard::Fmi1 => fmi1_name(fmi2),
            Standard::Fmi2 => fmi2,
            Standard::Fmi3 => fmi3,
        })
    }

    /// `F` must be the type that the standard gives the function.
    pub(super) fn named<F>(&self, name: &'static str) -> Function<F> {
        // FMI 1 has this prefix, and a library that was built from an FMU's sources may have kept it.
        let prefixed = || self.library.address(&format!("{}_{name}", self.identifier));
        let address = if name.is_empty() { None } else { self.library.address(name).or_else(prefixed) };
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: `F` is a function pointer, and the address is that of a function of its type.
        Function { name, pointer: address.map(|address| unsafe { std::mem::transmute_copy(&address) }) }
    }
}

/// The name of the function with the same signature as this one of FMI 2, but for the width of a Boolean. Else empty.
fn fmi1_name(fmi2: &str) -> &'static str {
    match fmi2 {
        "fmi2GetReal" => "fmiGetReal",
        "fmi2SetReal" => "fmiSetReal",
        "fmi2GetInteger" => "fmiGetInteger",
        "fmi2SetInteger" => "fmiSetInteger",
        "fmi2GetBoolean" => "fmiGetBoolean",
        "fmi2SetBoolean" => "fmiSetBoolean",
        "fmi2GetString" => "fmiGetString",
        "fmi2SetString" => "fmiSetString",
        "fmi2SetRealInputDerivatives" => "fmiSetRealInputDerivatives",
        "fmi2Terminate" => "fmiTerminateSlave",
        "fmi2FreeInstance" => "fmiFreeSlaveInstance",
        _ => "",
    }
}
