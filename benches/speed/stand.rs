//! A temporary folder with the ring's FMUs and the C loop, in which commands are run and measured.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use crate::ring::Ring;

pub struct Stand(TempDir);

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
            fs::write(stand.path(name), source).expect("room for the sources");
        }
        stand.measure("cc", "-O2 -shared -fPIC ring.c -o ring2.so");
        stand.measure("cc", "-O2 -shared -fPIC -DFMI3 ring.c -o ring3.so");
        stand.measure("cc", "-O2 floor.c -o floor -ldl");
        for module in 0..10 {
            fs::copy(stand.path(&format!("ring{}.so", 2 + module % 2)), stand.path(&format!("m{module}.so")))
                .expect("room");
        }
        stand
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, ring: &Ring) {
        for (standard, platform) in [(2, "linux64"), (3, "x86_64-linux")] {
            let library = fs::read(self.path(&format!("ring{standard}.so"))).expect("the library");
            let mut archive =
                zip::ZipWriter::new(File::create(self.path(&format!("ring{standard}.fmu"))).expect("room"));
            let description = ring.description(standard).into_bytes();
            for (name, bytes) in
                [("modelDescription.xml".into(), description), (format!("binaries/{platform}/ring.so"), library)]
            {
                archive.start_file(name, SimpleFileOptions::default()).expect("an entry");
                archive.write_all(&bytes).expect("room for the FMU");
            }
            archive.finish().expect("room for the FMU");
        }
        fs::write(self.path("ring.yaml"), ring.workflow()).expect("room for the workflow");
    }

    /// With an empty store. Freeing the last command's files is no part of this one's work.
    pub fn adioss(&self, arguments: &str) -> Usage {
        for name in [".adioss", "adioss-demo", "adioss-out", "ring.baseline.json", "ring.parquet", "ring.csv"] {
            _ = fs::remove_dir_all(self.path(name)).or_else(|_| fs::remove_file(self.path(name)));
        }
        self.adioss_again(arguments)
    }

    /// With the store as it is.
    pub fn adioss_again(&self, arguments: &str) -> Usage {
        self.measure(env!("CARGO_BIN_EXE_adioss"), arguments)
    }

    /// Of a folder. A file with two names counts once.
    pub fn bytes(&self, folder: &str) -> f64 {
        let files = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten().flat_map(|file| file.metadata());
        files.map(|file| (file.len() / if file.is_file() { file.nlink() } else { 1 }) as f64).sum()
    }

    pub fn floor(&self, arguments: &str) -> Usage {
        ["floor.bin", "floor.csv"].iter().for_each(|name| _ = fs::remove_file(self.path(name)));
        self.measure(&self.floor_path(), arguments)
    }

    pub fn floor_path(&self) -> String {
        self.path("floor").to_string_lossy().into_owned()
    }

    /// Its processor time is that of the steps alone, and its output the last value.
    pub fn peer(&self, arguments: &str) -> Usage {
        fs::write(self.path("peers.py"), include_str!("peers.py")).expect("room for the script");
        let usage = self.measure("python3", &format!("peers.py {arguments}"));
        let result = usage.stdout.lines().find_map(|line| line.strip_prefix("result ")?.split_once(' '));
        let (last, seconds) = result.expect("the peer's result");
        Usage { cpu: seconds.parse().expect("a number"), stdout: last.into(), ..usage }
    }

    #[allow(clippy::zombie_processes, reason = "`wait4` waits for it")]
    fn measure(&self, program: &str, arguments: &str) -> Usage {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdout(Stdio::piped())
            .stderr(File::create(self.path("stderr")).expect("room"));
        let (started, mut stdout, mut status) = (Instant::now(), String::new(), 0);
        let mut child = command.spawn().expect("the program");
        child.stdout.take().expect("a pipe").read_to_string(&mut stdout).expect("text");
        // SAFETY: `rusage` is plain integers, and it and `status` outlive the call that fills them in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
            usage
        };
        let is_failing_gate = arguments.starts_with("regress") && status == 1 << 8;
        assert!(
            status == 0 || is_failing_gate,
            "{program} {arguments} failed: {stdout}{:?}",
            fs::read_to_string(self.path("stderr"))
        );
        let cpu =
            [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6).sum();
        Usage { wall: started.elapsed().as_secs_f64(), cpu, mebibytes: usage.ru_maxrss as f64 / 1024.0, stdout }
    }
}
