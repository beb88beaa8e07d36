//! Carries an FMU's messages to its [`Log`].

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::fmu::{Description, Log, Severity, Standard, Type};
use crate::os::locked;

/// Some FMUs hand back a pointer of their own in place of ours, so it is looked up here and never followed.
static SINKS: Mutex<Vec<Weak<Sink>>> = Mutex::new(Vec::new());

pub struct Sink {
    instance: String,
    log: Arc<dyn Log>,
    description: Arc<Description>,
    /// Variable indices by the code that stands for them in a message, such as `r12`.
    codes: OnceLock<HashMap<String, usize>>,
    has_warned: AtomicBool,
}

impl Sink {
    pub fn register(instance: &str, log: Arc<dyn Log>, description: Arc<Description>) -> Arc<Self> {
        let (codes, has_warned) = Default::default();
        let sink = Arc::new(Self { instance: instance.into(), log, description, codes, has_warned });
        let mut sinks = locked(&SINKS);
        sinks.retain(|sink| sink.strong_count() > 0);
        sinks.push(Arc::downgrade(&sink));
        sink
    }

    pub fn environment(self: &Arc<Self>) -> *mut c_void {
        Arc::as_ptr(self).cast_mut().cast()
    }

    /// Notes a warning status, unless the FMU has just said what it was about.
    pub fn warning_from(&self, function: &str) {
        if !self.has_warned.swap(false, Ordering::Relaxed) {
            self.log.line(Severity::Warning, &format!("{function} returned the status `warning`"));
        }
    }

    fn find(environment: *mut c_void, instance: &str) -> Option<Arc<Self>> {
        let sinks = locked(&SINKS);
        let newest_first = || sinks.iter().rev().filter_map(Weak::upgrade);
        (newest_first().find(|sink| sink.environment() == environment))
            .or_else(|| newest_first().find(|sink| sink.instance == instance))
            .or_else(|| newest_first().next())
    }

    fn message(&self, status: c_int, text: &str) {
        let severity = match status {
            1 | 2 => Severity::Warning,
            3 | 4 => Severity::Error,
            _ => Severity::Info,
        };
        self.has_warned.fetch_or(severity > Severity::Info, Ordering::Relaxed);
        self.log.line(severity, self.with_names(text).trim_end());
    }

    /// Replaces `#r12#` and `#12#` by the variable's name, and `##` by `#`.
    fn with_names(&self, mut rest: &str) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('#') {
            let named = after.split_once('#').and_then(|(code, after)| Some((self.name(code)?, after)));
            let (name, after) = named.unwrap_or(("#", after));
            text.extend([before, name]);
            rest = after;
        }
        text + rest
    }

    fn name(&self, code: &str) -> Option<&str> {
        if code.is_empty() {
            return Some("#");
        }
        let variables = &self.description.variables;
        let letter = |ty| match (self.description.standard, ty) {
            (Standard::Fmi3, _) => "",
            (_, Type::Float64) => "r",
            (_, Type::Boolean) => "b",
            (_, Type::String) => "s",
            _ => "i",
        };
        let codes = self.codes.get_or_init(|| {
            let indexed = variables.iter().enumerate().rev();
            indexed.map(|(index, variable)| (format!("{}{}", letter(variable.ty), variable.reference), index)).collect()
        });
        Some(&variables[*codes.get(code)?].name)
    }
}

/// Copies a C string. Null is the empty string.
///
/// # Safety
/// `text` must be null or a valid C string.
pub unsafe fn copy_text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

pub type Fmi2Logger = unsafe extern "C" fn(*mut c_void, *const c_char, c_int, *const c_char, *const c_char, ...);
pub type Fmi3Logger = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, *const c_char);

unsafe extern "C" {
    /// In `logger.c`: formats the message and passes it to [`adioss_fmi2_message`].
    pub fn adioss_fmi2_logger(
        environment: *mut c_void,
        instance: *const c_char,
        status: c_int,
        category: *const c_char,
        format: *const c_char,
        ...
    );
}

#[unsafe(no_mangle)]
unsafe extern "C" fn adioss_fmi2_message(
    environment: *mut c_void,
    instance: *const c_char,
    status: c_int,
    text: *const c_char,
) {
    // SAFETY: the standard has the FMU pass C strings.
    let (instance, text) = unsafe { (copy_text(instance), copy_text(text)) };
    if let Some(sink) = Sink::find(environment, &instance) {
        sink.message(status, &text);
    }
}

pub unsafe extern "C" fn fmi3_logger(environment: *mut c_void, status: c_int, _: *const c_char, text: *const c_char) {
    // SAFETY: the standard has the FMU pass a C string.
    unsafe { adioss_fmi2_message(environment, std::ptr::null(), status, text) }
}
