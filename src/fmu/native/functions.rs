//! The C functions of FMI, with one entry for all versions whose signatures agree.

use std::ffi::{c_char, c_int, c_void};

use super::fmi1::Fmi1Functions;
use super::log::{Fmi2Logger, Fmi3Logger};
use super::symbols::{Function, Handle, Status, Symbols};
use crate::fmu::{Standard, Type};
use crate::os::library::Library;

/// FMI 2's Boolean.
pub type Bool2 = c_int;
/// FMI 3's Boolean. It is not Rust's `bool`, because an FMU might store any byte in it.
pub type Bool3 = u8;
type Text = *const c_char;

#[repr(C)]
pub struct Fmi2Callbacks {
    pub logger: Fmi2Logger,
    pub allocate: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    pub free: unsafe extern "C" fn(*mut c_void),
    pub step_finished: *const c_void,
    pub environment: *mut c_void,
}

#[repr(C)]
#[derive(Default)]
pub struct Fmi2EventInfo {
    pub again: Bool2,
    pub terminate: Bool2,
    pub nominals_changed: Bool2,
    pub states_changed: Bool2,
    pub has_next_time: Bool2,
    pub next_time: f64,
}

macro_rules! functions {
    ($($field:ident: $names:tt fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Functions {
            $(pub $field: Function<unsafe extern "C" fn($($argument),*) $(-> $result)?>,)*
            pub fmi1: Fmi1Functions,
            pub getters: [Accessor; ACCESSORS.len()],
            pub setters: [Accessor; ACCESSORS.len()],
        }

        impl Functions {
            pub fn find(library: &Library, standard: Standard, identifier: &str) -> Self {
                let symbols = Symbols { library, standard, identifier };
                Self {
                    $($field: symbols.find($names),)*
                    fmi1: Fmi1Functions::find(&symbols),
                    getters: ACCESSORS.map(|(getter, _)| Accessor::find(&symbols, getter)),
                    setters: ACCESSORS.map(|(_, setter)| Accessor::find(&symbols, setter)),
                }
            }
        }
    };
}

functions! {
    instantiate2: ["fmi2Instantiate", ""] fn(Text, c_int, Text, Text, *const Fmi2Callbacks, Bool2, Bool2) -> Handle;
    instantiate_exchange3: ["", "fmi3InstantiateModelExchange"]
        fn(Text, Text, Text, Bool3, Bool3, *mut c_void, Fmi3Logger) -> Handle;
    instantiate_stepping3: ["", "fmi3InstantiateCoSimulation"]
        fn(Text, Text, Text, Bool3, Bool3, Bool3, Bool3, *const u32, usize, *mut c_void, Fmi3Logger, *const c_void)
        -> Handle;
    set_logging2: ["fmi2SetDebugLogging", ""] fn(Handle, Bool2, usize, *const Text) -> Status;
    set_logging3: ["", "fmi3SetDebugLogging"] fn(Handle, Bool3, usize, *const Text) -> Status;
    enter_configuration3: ["", "fmi3EnterConfigurationMode"] fn(Handle) -> Status;
    exit_configuration3: ["", "fmi3ExitConfigurationMode"] fn(Handle) -> Status;
    setup_experiment2: ["fmi2SetupExperiment", ""] fn(Handle, Bool2, f64, f64, Bool2, f64) -> Status;
    enter_initialization2: ["fmi2EnterInitializationMode", ""] fn(Handle) -> Status;
    enter_initialization3: ["", "fmi3EnterInitializationMode"] fn(Handle, Bool3, f64, f64, Bool3, f64) -> Status;
    exit_initialization: ["fmi2ExitInitializationMode", "fmi3ExitInitializationMode"] fn(Handle) -> Status;
    terminate: ["fmi2Terminate", "fmi3Terminate"] fn(Handle) -> Status;
    free: ["fmi2FreeInstance", "fmi3FreeInstance"] fn(Handle);

    get_binary3: ["", "fmi3GetBinary"] fn(Handle, *const u32, usize, *mut usize, *mut *const u8, usize) -> Status;
    set_binary3: ["", "fmi3SetBinary"] fn(Handle, *const u32, usize, *const usize, *const *const u8, usize) -> Status;
    set_clock3: ["", "fmi3SetClock"] fn(Handle, *const u32, usize, *const Bool3) -> Status;
    get_clock3: ["", "fmi3GetClock"] fn(Handle, *const u32, usize, *mut Bool3) -> Status;
    set_interval3: ["", "fmi3SetIntervalDecimal"] fn(Handle, *const u32, usize, *const f64) -> Status;
    get_interval3: ["", "fmi3GetIntervalDecimal"] fn(Handle, *const u32, usize, *mut f64, *mut c_int) -> Status;
    get_shift3: ["", "fmi3GetShiftDecimal"] fn(Handle, *const u32, usize, *mut f64) -> Status;

    get_state: ["fmi2GetFMUstate", "fmi3GetFMUState"] fn(Handle, *mut *mut c_void) -> Status;
    set_state: ["fmi2SetFMUstate", "fmi3SetFMUState"] fn(Handle, *mut c_void) -> Status;
    free_state: ["fmi2FreeFMUstate", "fmi3FreeFMUState"] fn(Handle, *mut *mut c_void) -> Status;
    state_size: ["fmi2SerializedFMUstateSize", "fmi3SerializedFMUStateSize"] fn(Handle, *mut c_void, *mut usize) -> Status;
    serialise: ["fmi2SerializeFMUstate", "fmi3SerializeFMUState"] fn(Handle, *mut c_void, *mut u8, usize) -> Status;
    deserialise: ["fmi2DeSerializeFMUstate", "fmi3DeserializeFMUState"]
        fn(Handle, *const u8, usize, *mut *mut c_void) -> Status;

    set_slopes2: ["fmi2SetRealInputDerivatives", ""] fn(Handle, *const u32, usize, *const c_int, *const f64) -> Status;
    do_step2: ["fmi2DoStep", ""] fn(Handle, f64, f64, Bool2) -> Status;
    boolean_status2: ["fmi2GetBooleanStatus", ""] fn(Handle, c_int, *mut Bool2) -> Status;
    real_status2: ["fmi2GetRealStatus", ""] fn(Handle, c_int, *mut f64) -> Status;
    do_step3: ["", "fmi3DoStep"] fn(Handle, f64, f64, Bool3, *mut Bool3, *mut Bool3, *mut Bool3, *mut f64) -> Status;
    enter_step_mode3: ["", "fmi3EnterStepMode"] fn(Handle) -> Status;

    enter_event_mode: ["fmi2EnterEventMode", "fmi3EnterEventMode"] fn(Handle) -> Status;
    evaluate_discrete3: ["", "fmi3EvaluateDiscreteStates"] fn(Handle) -> Status;
    update_discrete2: ["fmi2NewDiscreteStates", ""] fn(Handle, *mut Fmi2EventInfo) -> Status;
    update_discrete3: ["", "fmi3UpdateDiscreteStates"]
        fn(Handle, *mut Bool3, *mut Bool3, *mut Bool3, *mut Bool3, *mut Bool3, *mut f64) -> Status;

    enter_continuous_mode: ["fmi2EnterContinuousTimeMode", "fmi3EnterContinuousTimeMode"] fn(Handle) -> Status;
    set_time: ["fmi2SetTime", "fmi3SetTime"] fn(Handle, f64) -> Status;
    set_continuous: ["fmi2SetContinuousStates", "fmi3SetContinuousStates"] fn(Handle, *const f64, usize) -> Status;
    get_continuous: ["fmi2GetContinuousStates", "fmi3GetContinuousStates"] fn(Handle, *mut f64, usize) -> Status;
    get_derivatives: ["fmi2GetDerivatives", "fmi3GetContinuousStateDerivatives"] fn(Handle, *mut f64, usize) -> Status;
    get_indicators: ["fmi2GetEventIndicators", "fmi3GetEventIndicators"] fn(Handle, *mut f64, usize) -> Status;
    get_nominals: ["fmi2GetNominalsOfContinuousStates", "fmi3GetNominalsOfContinuousStates"]
        fn(Handle, *mut f64, usize) -> Status;
    directional2: ["fmi2GetDirectionalDerivative", ""]
        fn(Handle, *const u32, usize, *const u32, usize, *const f64, *mut f64) -> Status;
    directional3: ["", "fmi3GetDirectionalDerivative"]
        fn(Handle, *const u32, usize, *const u32, usize, *const f64, usize, *mut f64, usize) -> Status;
    completed_step2: ["fmi2CompletedIntegratorStep", ""] fn(Handle, Bool2, *mut Bool2, *mut Bool2) -> Status;
    completed_step3: ["", "fmi3CompletedIntegratorStep"] fn(Handle, Bool3, *mut Bool3, *mut Bool3) -> Status;
}

/// The getter or setter of one type. They differ only in what the value pointer points at.
#[derive(Clone, Copy)]
pub enum Accessor {
    Fmi2(Function<unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void) -> Status>),
    Fmi3(Function<unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void, usize) -> Status>),
}

impl Accessor {
    fn find(symbols: &Symbols, names: [&'static str; 2]) -> Self {
        match symbols.standard {
            Standard::Fmi1 | Standard::Fmi2 => Self::Fmi2(symbols.find(names)),
            Standard::Fmi3 => Self::Fmi3(symbols.find(names)),
        }
    }

    /// The place of a type's accessors in [`Functions`]. Binary data and clocks have none.
    pub fn index(ty: Type) -> usize {
        ty as usize
    }
}

/// In the order of [`Type`].
const ACCESSORS: [([&str; 2], [&str; 2]); 13] = [
    (["fmi2GetReal", "fmi3GetFloat64"], ["fmi2SetReal", "fmi3SetFloat64"]),
    (["", "fmi3GetFloat32"], ["", "fmi3SetFloat32"]),
    (["", "fmi3GetInt8"], ["", "fmi3SetInt8"]),
    (["", "fmi3GetUInt8"], ["", "fmi3SetUInt8"]),
    (["", "fmi3GetInt16"], ["", "fmi3SetInt16"]),
    (["", "fmi3GetUInt16"], ["", "fmi3SetUInt16"]),
    (["fmi2GetInteger", "fmi3GetInt32"], ["fmi2SetInteger", "fmi3SetInt32"]),
    (["", "fmi3GetUInt32"], ["", "fmi3SetUInt32"]),
    (["", "fmi3GetInt64"], ["", "fmi3SetInt64"]),
    (["", "fmi3GetUInt64"], ["", "fmi3SetUInt64"]),
    (["fmi2GetBoolean", "fmi3GetBoolean"], ["fmi2SetBoolean", "fmi3SetBoolean"]),
    (["fmi2GetInteger", "fmi3GetInt64"], ["fmi2SetInteger", "fmi3SetInt64"]),
    (["fmi2GetString", "fmi3GetString"], ["fmi2SetString", "fmi3SetString"]),
];
