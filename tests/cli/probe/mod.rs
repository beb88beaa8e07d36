//! Builds small real FMUs that behave, or misbehave, as a test asks. Their C source is in `fmus/probe`.
//!
//! ```ignore
//! Probe::lag().fmi3().start("tau", 0.5).write(folder.join("plant-1.fmu"));
//! Probe::lag().hidden_gain(1.1).fault(Fault::Crash, 2.0).write(folder.join("plant-2.fmu"));
//! ```
//!
//! Every probe has the input `u` and the output `y`. It is driven by `gain * (u + u2 + u3) + offset`, where `gain` (1)
//! and `offset` (0) are tunable parameters. `tau` (1) and the start state `x0` (0) are fixed ones. It is FMI 2.0
//! Co-Simulation and can save its state, unless told otherwise. It fails on any call that the standard forbids.

mod compile;
mod describe;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use adioss::internals::os::platform;
use zip::write::SimpleFileOptions;

/// What goes wrong. The probe first logs `fault at time=T`, except for `Nan` and `End`.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash,
    /// Prints `last words` and `and some more`, flushes neither, and calls `abort()`.
    Abort,
    /// Calls `exit(7)`.
    Exit,
    Hang,
    /// Gets SIGKILL, as when memory is short.
    Kill,
    Error,
    Discard,
    Fatal,
    Nan,
    /// Asks to stop the simulation, at exactly the given time.
    End,
}

/// How the system names the end that [`Fault::Crash`] brings about.
pub const CRASH: &str = if cfg!(windows) { "exception 0xC0000005: access violation" } else { "signal 11" };

/// The time of a fault that strikes during initialisation.
pub const AT_INITIALIZATION: f64 = -1e12;

#[derive(Clone, Debug)]
pub struct Probe {
    fmi: u8,
    inputs: usize,
    /// What the C code reads from `resources/settings.txt`. The description follows from it too.
    settings: BTreeMap<&'static str, String>,
    defines: Vec<String>,
    bundled_gain: Option<f64>,
    units: Vec<(String, String)>,
    edits: Vec<(String, String)>,
    files: Vec<(String, Vec<u8>, u32)>,
    entry_edits: Vec<(String, String)>,
}

/// What it computes.
impl Probe {
    fn of(kind: &str) -> Self {
        let (defines, units, edits, files, entry_edits) = Default::default();
        let settings = BTreeMap::from([("kind", kind.to_owned())]);
        Self { fmi: 2, inputs: 1, settings, defines, bundled_gain: None, units, edits, files, entry_edits }
    }

    /// `y` is the drive: at once during initialisation, and afterwards at the end of each step.
    pub fn gain() -> Self {
        Self::of("gain")
    }

    /// `y` is `x0` plus the integral of the drive.
    pub fn integrator() -> Self {
        Self::of("integrator")
    }

    /// `y` follows the drive with the time constant `tau`, exactly.
    pub fn lag() -> Self {
        Self::of("lag")
    }

    /// `y` counts internal steps of 0.04 s.
    pub fn ticker() -> Self {
        Self::of("ticker")
    }

    /// Time events: `y` rises by 1 plus the drive every `tau` seconds.
    pub fn stairs() -> Self {
        Self::of("stairs")
    }

    /// `y` takes the value of `u` in every event, and at no other time.
    pub fn latch() -> Self {
        Self::of("latch")
    }

    /// Step events: an integrator that asks for an event at 1, and there starts again.
    pub fn sawtooth() -> Self {
        Self::of("sawtooth")
    }

    /// A state event on the input: `y` is 1 while `u` is above 0.5.
    pub fn relay() -> Self {
        Self::of("relay")
    }

    /// State events, in Model Exchange: `y` is the height of a ball dropped from `x0`, with the restitution `gain`.
    pub fn ball() -> Self {
        Self::of("ball").inputs(0).start("x0", 1.0).start("gain", 0.7).model_exchange()
    }

    /// Endless state events, in Model Exchange: `y` falls from 1 to 0, and is then pushed back from either side.
    pub fn chatter() -> Self {
        Self::of("chatter").inputs(0).start("x0", 1.0).model_exchange()
    }

    /// State events that no state shows, in Model Exchange: `y` counts how often a sine of the period `tau` crosses `offset`.
    pub fn wave() -> Self {
        Self::of("wave").inputs(0).model_exchange()
    }

    /// Robertson's stiff reactions, in Model Exchange. `y` is the first concentration.
    pub fn robertson() -> Self {
        Self::of("robertson").inputs(0).start("x0", 1.0).model_exchange()
    }
}

/// What it looks like from outside.
impl Probe {
    pub fn fmi(self, fmi: u8) -> Self {
        Self { fmi, ..self }
    }

    pub fn fmi3(self) -> Self {
        self.fmi(3)
    }

    /// Model Exchange only. The state is `x`.
    pub fn model_exchange(self) -> Self {
        self.with("model_exchange", 1)
    }

    /// From 0 to 3 inputs, which are summed: `u`, `u2`, `u3`.
    pub fn inputs(self, inputs: usize) -> Self {
        Self { inputs, ..self }
    }

    /// The start value of `gain`, `offset`, `tau` or `x0`, in the description and in the FMU's behaviour.
    pub fn start(self, parameter: &'static str, value: f64) -> Self {
        self.with(parameter, value)
    }

    /// Gives a real variable a unit, which is declared without a `BaseUnit`.
    pub fn unit(mut self, variable: &str, unit: &str) -> Self {
        self.units.push((variable.into(), unit.into()));
        self
    }

    pub fn rename(self, old: &str, new: &str) -> Self {
        self.edit(&format!(" name=\"{old}\""), &format!(" name=\"{new}\""))
    }

    /// Replaces a text in the description, which must occur in it.
    pub fn edit(mut self, old: &str, new: &str) -> Self {
        self.edits.push((old.into(), new.into()));
        self
    }

    /// Adds a file with these permission bits. An unused one makes other bytes with the same behaviour.
    pub fn file(mut self, name: &str, bytes: impl Into<Vec<u8>>, mode: u32) -> Self {
        self.files.push((name.into(), bytes.into(), mode));
        self
    }

    /// Replaces a text in the names of the archive's entries.
    pub fn edit_entries(mut self, old: &str, new: &str) -> Self {
        self.entry_edits.push((old.into(), new.into()));
        self
    }

    /// For each type T, such as `int32`, `boolean`, `string` or `enumeration` (`low`, `high`): the parameter `T_set`,
    /// and the input `T_in`, which comes out as `T_out`.
    pub fn all_types(self) -> Self {
        self.with("all_types", 1)
    }

    /// FMI 3: `v_out = gain * v_in` with the structural size `n` (3, at most 8), and the 3x2 parameter `m` as `m_out`.
    pub fn arrays(self) -> Self {
        self.fmi3().with("arrays", 1)
    }

    /// The outputs `started` (its start time), `count` (of events) and `process` (its process's id).
    pub fn introspection(self) -> Self {
        self.with("introspection", 1)
    }

    /// FMI 3 Co-Simulation that leaves its events to the importer, and refuses to run otherwise.
    pub fn event_mode(self) -> Self {
        self.fmi3().with("event_mode", 1)
    }

    /// FMI 3 Co-Simulation that returns early at each multiple of `tau`.
    pub fn early_return(self) -> Self {
        self.fmi3().with("early_return", 1)
    }

    /// Declares it, and refuses a second instance in a process even from a copy of its library.
    pub fn once_per_process(self) -> Self {
        self.with("once_per_process", 1)
    }

    /// FMI 2: the parameters `p0` to `p199` with this start value. `p137` adds to the gain, and the others a millionth.
    pub fn many_parameters(self, start: f64) -> Self {
        let variable = |index| {
            format!(
                r#"<ScalarVariable name="p{index}" valueReference="{}" causality="parameter" variability="fixed"><Real start="{start}"/></ScalarVariable>"#,
                1000 + index
            )
        };
        self.with("spare", start)
            .edit("</ModelVariables>", &((0..200).map(variable).collect::<String>() + "</ModelVariables>"))
    }

    pub fn without_state_saving(self) -> Self {
        self.with("no_state_saving", 1)
    }
}

/// What it hides.
impl Probe {
    /// A further gain, compiled into the library. Each new value costs one compilation, which is kept on disk.
    pub fn hidden_gain(self, gain: f64) -> Self {
        self.define(format!("HIDDEN_GAIN={gain:?}"))
    }

    /// The hidden gain applies only to steps from this time on.
    pub fn only_from(self, time: f64) -> Self {
        self.with("changed_from", time)
    }

    /// The hidden gain applies only while the sum of the inputs is above this.
    pub fn only_above(self, level: f64) -> Self {
        self.with("changed_above", level)
    }

    /// A further gain, in a second library that always has the same name.
    pub fn bundled_gain(self, gain: f64) -> Self {
        Self { bundled_gain: Some(gain), ..self }.define("BUNDLED".into())
    }

    /// A further gain, read at each step from this file outside the FMU.
    pub fn outside_gain(self, file: &Path) -> Self {
        self.with("outside_file", file.display())
    }

    /// Runs a shell command as it is instantiated, with its resources' folder as `$R`, and refuses if that fails. Lines
    /// that the command prints, such as `offset 2` or `fault kill`, are further settings.
    pub fn first_runs(self, script: impl ToString) -> Self {
        self.with("first_script", script)
    }

    /// Writes this file in each step, and returns an error if it cannot.
    #[cfg(target_os = "linux")]
    pub fn needs_to_write(self, file: &str) -> Self {
        self.with("needs_to_write", file)
    }

    /// Runs a shell command as it is freed.
    #[cfg(unix)]
    pub fn last_runs(self, script: impl ToString) -> Self {
        self.with("last_script", script)
    }

    /// Adds a count of steps to `y` that is kept in the calling thread.
    pub fn counts_in_its_thread(self) -> Self {
        self.with("thread_local", 1)
    }

    /// Strikes in the first step that starts at `time` or later.
    pub fn fault(self, fault: Fault, time: f64) -> Self {
        self.with("fault", format!("{fault:?}").to_lowercase()).with("fault_time", time)
    }

    /// Adds up to this much to `y`, differently in every run.
    pub fn noise(self, amplitude: f64) -> Self {
        self.with("noise", amplitude)
    }

    /// Adds the C library's `rand()` to `y`, which repeats itself only if nothing else in the process calls it.
    pub fn uses_rand(self) -> Self {
        self.define("USES_RAND".into())
    }

    /// Adds a global count of steps to `y`, which instances from one library file share.
    pub fn shares_globals(self) -> Self {
        self.with("shares_globals", 1)
    }

    /// Adds a filtered `u` to `y`, from a state that is not among the continuous states.
    pub fn hidden_memory(self) -> Self {
        self.with("hidden_memory", 1)
    }

    /// Restoring reports success, but leaves the state `x` as it is.
    pub fn restore_lies(self) -> Self {
        self.with("restore_lies", 1)
    }

    /// Declares that it serialises its state. It does so `rightly`, `wrongly` in the last bits, `by_crashing`,
    /// `by_hanging`, or rightly `and_changes_course`. Or its bytes hold `only_the_time`, `pointers` that crash a
    /// restore, or `a_later_crash`, at 30 s.
    #[cfg(unix)]
    pub fn serialises(self, how: &str) -> Self {
        self.with("serialises", how)
    }

    /// Waits this long in each step.
    #[cfg(unix)]
    pub fn waits(self, seconds: f64) -> Self {
        self.with("sleep", seconds)
    }

    /// Adds a line to this file in each step: its process's id, and the time at which the step began.
    #[cfg(unix)]
    pub fn tallies(self, file: &Path) -> Self {
        self.with("tally", file.display())
    }

    pub fn restore_fails(self) -> Self {
        self.with("restore_fails", 1)
    }

    pub fn restore_crashes(self) -> Self {
        self.with("restore_crashes", 1)
    }

    /// What becomes of the parameters: `reset_in_set_up`, `reset_on_entering` or `reset_on_leaving` initialisation,
    /// `read_in_set_up`, `refused_in_initialisation`, or `kept_in_32_bits`.
    pub fn parameters_are(self, treatment: &str) -> Self {
        self.with("parameters", treatment)
    }

    /// `y` is 0 until initialisation is left.
    pub fn late_outputs(self) -> Self {
        self.with("late_outputs", 1)
    }

    /// A further output, `process`, that is always NaN.
    pub fn with_nan_output(self) -> Self {
        self.introspection().with("spare_nan", 1)
    }

    /// Returns an error if `y` is read while `u` is 0.
    pub fn needs_input(self) -> Self {
        self.with("needs_input", 1)
    }

    /// Sets `u` to 0 on leaving initialisation.
    pub fn clears_input(self) -> Self {
        self.with("clears_input", 1)
    }

    /// Makes its thread round upwards, once it is `instantiated` or while it is `stepping`.
    pub fn rounds_up(self, when: &str) -> Self {
        self.with("rounds_up", when)
    }

    /// On x86, its library makes the thread that loads it flush tiny numbers to zero, as one built for fast maths does.
    pub fn loads_fast_maths(self) -> Self {
        self.define("LOADS_FAST_MATHS".into())
    }

    /// The state starts from `u`, not from `x0`.
    pub fn starts_at_input(self) -> Self {
        self.with("starts_at_input", 1)
    }

    /// Raises the sum of the inputs to this power.
    pub fn power(self, power: i32) -> Self {
        self.with("power", power)
    }

    /// After the last row: an `error` on terminating, or a `crash` or a `hang` on being freed.
    pub fn cleanup(self, fault: &str) -> Self {
        self.with("cleanup", fault)
    }

    pub fn crashes_when_unloaded(self) -> Self {
        self.define("UNLOAD_CRASHES".into())
    }

    /// Starts a thread that never ends, as a library with OpenMP does.
    pub fn lingers(self) -> Self {
        self.define("LINGERS".into())
    }

    /// Logs nothing, not even an error, while logging is off.
    pub fn quiet(self) -> Self {
        self.with("quiet", 1)
    }

    /// While the category `logEvents` is on, logs `traced step=N` in each step and adds N to `y`.
    pub fn traces(self) -> Self {
        self.with("traces", 1)
    }

    /// `count` rises whenever a tunable parameter is set during the run.
    pub fn counts_tuning(self) -> Self {
        self.introspection().with("counts_tuning", 1)
    }

    /// In Model Exchange, discards its event indicators this long after the last completed step.
    pub fn longest_step(self, seconds: f64) -> Self {
        self.with("longest_step", seconds)
    }

    pub fn never_settles(self) -> Self {
        self.with("never_settles", 1)
    }

    /// Uses this much processor time in each step.
    pub fn burns(self, seconds: f64) -> Self {
        self.with("burn", seconds)
    }

    /// Logs `y at time=T` in each step, with FMI 2's code for the name `y`.
    pub fn logs(self) -> Self {
        self.with("logs", 1)
    }

    /// Prints `printed by the probe` on standard output in each step.
    pub fn prints(self) -> Self {
        self.with("prints", 1)
    }

    /// Logs `accuracy=0.5` and returns a warning from every getter.
    pub fn warns(self) -> Self {
        self.with("warns", 1)
    }

    /// Hands the FMI 2 logger a pointer of its own in place of the importer's.
    pub fn wrong_pointer(self) -> Self {
        self.with("wrong_pointer", 1)
    }
}

impl Probe {
    /// Writes the `.fmu` file, making its folder if need be, and gives the path back.
    pub fn write(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, self.bytes()).unwrap();
        path.into()
    }

    /// The archive. Equal probes give equal bytes.
    pub fn bytes(&self) -> Vec<u8> {
        let folder = platform::short_name().filter(|_| self.fmi == 2).unwrap_or_else(platform::tuple);
        let library = |name: &str| format!("binaries/{folder}/{name}{}", platform::LIBRARY_SUFFIX);
        let settings: String = self.settings.iter().map(|(name, value)| format!("\n{name} {value}")).collect();
        let mut files = vec![
            ("modelDescription.xml".into(), self.description().into_bytes(), 0o644),
            ("resources/settings.txt".into(), settings.into_bytes(), 0o644),
            (library("probe"), self.library(), 0o755),
        ];
        files.extend(self.bundled_gain.map(|gain| (library("libbundled"), compile::bundled(gain), 0o755)));
        files.extend(self.files.clone());
        for (name, ..) in &mut files {
            *name = self.entry_edits.iter().fold(name.clone(), |name, (old, new)| name.replace(old, new));
        }
        archive(&files)
    }

    /// The shared library alone.
    pub fn library(&self) -> Vec<u8> {
        compile::probe(&self.defines, self.bundled_gain.is_some())
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.settings.insert(name, value.to_string());
        self
    }

    fn has(&self, name: &str) -> bool {
        self.settings.contains_key(name)
    }

    fn define(mut self, definition: String) -> Self {
        self.defines.push(format!("-D{definition}"));
        self
    }
}

/// The FMU of `fmus/probe/NAME.c`, whose model identifier is that name, with further files.
pub fn with_source(name: &str, description: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let library = format!("binaries/{}/{name}{}", platform::tuple(), platform::LIBRARY_SUFFIX);
    let mut entries = vec![(library, compile::library(&format!("{name}.c")), 0o755)];
    let texts = files.iter().copied().chain([("modelDescription.xml", description)]);
    entries.extend(texts.map(|(name, text)| (name.into(), text.into(), 0o644)));
    archive(&entries)
}

pub fn with_clocks(description: &str) -> Vec<u8> {
    with_source("clocks", description, &[])
}

/// The FMU of `fmus/probe/grid.c`, whose model identifier is `grid`.
pub fn with_grid(description: &str) -> Vec<u8> {
    let folder = platform::short_name().filter(|_| description.contains(r#"fmiVersion="2"#));
    let library = format!("binaries/{}/grid{}", folder.unwrap_or_else(platform::tuple), platform::LIBRARY_SUFFIX);
    archive(&[("modelDescription.xml".into(), description.into(), 0o644), (library, compile::library("grid.c"), 0o755)])
}

/// The FMU of `fmus/probe/fmi1.c`, whose model identifier is `tank`.
pub fn with_fmi1(description: &str) -> Vec<u8> {
    let folder = platform::short_name().unwrap_or_else(platform::tuple);
    archive(&[
        ("modelDescription.xml".into(), description.into(), 0o644),
        (format!("binaries/{folder}/tank{}", platform::LIBRARY_SUFFIX), compile::library("fmi1.c"), 0o755),
    ])
}

pub fn archive(files: &[(String, Vec<u8>, u32)]) -> Vec<u8> {
    let options = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes, mode) in files {
        zip.start_file(name, options.unix_permissions(*mode)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
