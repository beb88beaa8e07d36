//! A temporary folder with the ring's FMU and the C loop, in which commands are run and measured.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

const MODULES: usize = 10;

pub struct Stand(TempDir);

#[derive(Default)]
pub struct Ring {
    pub steps: u64,
    pub scenarios: usize,
    /// Seconds of processor time in each step of each module.
    pub work: f64,
    /// Whether the first module has a process of its own.
    pub isolate: bool,
    /// The first module's `host`.
    pub host: Vec<String>,
    /// Whether every output has a tube, and so goes into the store even without `-o`.
    pub records_all: bool,
    /// Twice the modules, half of them with an update of which two matter, and a schedule to switch them on.
    pub for_diagnosis: bool,
}

/// Of a command and all its processes.
pub struct Usage {
    pub wall: f64,
    pub cpu: f64,
    pub mebibytes: f64,
    pub stdout: String,
}

impl Usage {
    pub fn first_kpi(&self) -> Option<f64> {
        serde_json::from_str::<serde_json::Value>(&self.stdout).ok()?["kpis"][0]["value"].as_f64()
    }
}

impl Stand {
    pub fn build() -> Self {
        let stand = Self(tempfile::tempdir().expect("a temporary folder"));
        for (name, source) in [("ring.c", include_str!("ring.c")), ("floor.c", include_str!("floor.c"))] {
            fs::write(stand.0.path().join(name), source).expect("room for the sources");
        }
        stand.measure("cc", "-O2 -shared -fPIC ring.c -o ring.so");
        stand.measure("cc", "-O2 floor.c -o floor -ldl");
        let library = fs::read(stand.0.path().join("ring.so")).expect("the library");
        let mut archive = zip::ZipWriter::new(File::create(stand.0.path().join("ring.fmu")).expect("room for the FMU"));
        let description = include_bytes!("ring.xml").as_slice();
        for (name, bytes) in [("modelDescription.xml", description), ("binaries/linux64/ring.so", &library)] {
            archive.start_file(name, SimpleFileOptions::default()).expect("an entry");
            archive.write_all(bytes).expect("room for the FMU");
        }
        archive.finish().expect("room for the FMU");
        stand
    }

    pub fn write(&self, Ring { steps, scenarios, work, isolate, host, records_all, for_diagnosis }: &Ring) {
        let mut text =
            format!("time: {{stop: {steps}/128, step: 1/128}}\nkpis: {{last: {{value: final(m0.y1)}}}}\nmodules:\n");
        let modules = if *for_diagnosis { 2 * MODULES } else { MODULES };
        for module in 0..modules {
            let isolate = *isolate && module == 0;
            let host = if module == 0 { &host[..] } else { &[] };
            let gain = if [0, 18].contains(&module) { 0.55 } else { 0.5 };
            let update = format!(", handover: twin, update: {{parameters: {{gain: {gain}}}}}");
            let update = if *for_diagnosis && module % 2 == 0 { &update } else { "" };
            _ = writeln!(
                text,
                "  m{module}: {{fmu: ring.fmu, isolate: {isolate}, host: {host:?}, parameters: {{work: {work}}}{update}}}"
            );
        }
        let ports = || (0..modules).flat_map(|module| (1..=3).map(move |port| (module, port)));
        text += "connections:\n";
        ports().for_each(|(m, port)| _ = writeln!(text, "  - m{m}.y{port} -> m{}.u{port}", (m + 1) % modules));
        text += "signals:\n";
        ports().filter(|_| *records_all).for_each(|(m, port)| _ = writeln!(text, "  m{m}.y{port}: {{tolerance: 1}}"));
        text += if *for_diagnosis { "doe: {block: 10}\nscenarios:\n" } else { "scenarios:\n" };
        (0..*scenarios)
            .for_each(|scenario| _ = writeln!(text, "  s{scenario}: {{parameters: {{m0.gain: 0.{scenario}}}}}"));
        fs::write(self.0.path().join("ring.yaml"), text).expect("room for the workflow");
    }

    /// With an empty store.
    pub fn adioss(&self, arguments: &str) -> Usage {
        self.measure(env!("CARGO_BIN_EXE_adioss"), arguments)
    }

    pub fn floor(&self, arguments: &str) -> Usage {
        self.measure(&self.floor_path(), arguments)
    }

    pub fn floor_path(&self) -> String {
        self.0.path().join("floor").to_string_lossy().into_owned()
    }

    /// Its processor time is that of the steps alone, and its output the last value.
    pub fn peer(&self, arguments: &str) -> Usage {
        fs::write(self.0.path().join("peers.py"), include_str!("peers.py")).expect("room for the script");
        let usage = self.measure("python3", &format!("peers.py {arguments}"));
        let result = usage.stdout.lines().find_map(|line| line.strip_prefix("result ")?.split_once(' '));
        let (last, seconds) = result.expect("the peer's result");
        Usage { cpu: seconds.parse().expect("a number"), stdout: last.into(), ..usage }
    }

    #[allow(clippy::zombie_processes, reason = "`wait4` waits for it")]
    fn measure(&self, program: &str, arguments: &str) -> Usage {
        // Freeing the last command's files is no part of this one's work.
        for name in [".adioss", "adioss-demo", "adioss-out", "floor.bin", "floor.csv", "ring.parquet", "ring.csv"] {
            let path = self.0.path().join(name);
            _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (started, mut stdout, mut status) = (Instant::now(), String::new(), 0);
        let mut child = command.spawn().expect("the program");
        child.stdout.take().expect("a pipe").read_to_string(&mut stdout).expect("text");
        // SAFETY: `rusage` is plain integers, and it and `status` outlive the call that fills them in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
            usage
        };
        assert_eq!(status, 0, "{program} {arguments} failed");
        let cpu =
            [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6).sum();
        Usage { wall: started.elapsed().as_secs_f64(), cpu, mebibytes: usage.ru_maxrss as f64 / 1024.0, stdout }
    }
}
