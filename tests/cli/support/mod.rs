//! A temporary folder in which to run the command, and readers of what it leaves there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Project(TempDir);

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A table of numbers, read without the product's own reader.
#[derive(Debug, PartialEq)]
pub struct Csv {
    pub names: Vec<String>,
    columns: BTreeMap<String, Vec<f64>>,
}

/// One of the repository's ready-made workflows, or a file beside them.
pub fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workflows").join(name)
}

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `workflows/NAME` as `w.yaml`, and the US06 cycle.
    pub fn from_shipped(name: &str) -> Self {
        let project = Self::new();
        project.write("w.yaml", std::fs::read(shipped(name)).unwrap());
        project.write("cycles/us06.csv", std::fs::read(shipped("cycles/us06.csv")).unwrap());
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Replaces text that must be there.
    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from:?}");
        self.write(name, text.replace(from, to))
    }

    /// Declares every module of `w.yaml` sealed, so that its stored runs cost nothing.
    pub fn seal(&self) -> &Self {
        let text = self.read("w.yaml");
        self.write(
            "w.yaml",
            text.lines().map(|line| line.replacen("{fmu:", "{sealed: true, fmu:", 1) + "\n").collect::<String>(),
        )
    }

    /// The command with these space-separated arguments, not yet started.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_adioss"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn adioss(&self, arguments: &str) -> Ran {
        Ran::from(self.command(arguments).output().unwrap())
    }

    /// Text cells read as NaN.
    pub fn csv(&self, name: &str) -> Csv {
        let text = self.read(name);
        let mut lines = text.lines();
        let mut quoted = false;
        let is_separator = |letter| {
            quoted ^= letter == '"';
            letter == ',' && !quoted
        };
        let names: Vec<String> = lines.next().unwrap().split(is_separator).map(|name| name.replace('"', "")).collect();
        let mut columns = vec![Vec::new(); names.len()];
        for line in lines {
            columns
                .iter_mut()
                .zip(line.split(','))
                .for_each(|(column, cell)| column.push(cell.parse().unwrap_or(f64::NAN)));
        }
        Csv { columns: names.iter().cloned().zip(columns).collect(), names }
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Each of `parts` is on standard output or standard error.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(
                self.stdout.contains(part) || self.stderr.contains(part),
                "no {part:?} in\n{}\n{}",
                self.stdout,
                self.stderr
            );
        }
        self
    }

    /// The first text in backticks on standard error that starts with `start`.
    #[track_caller]
    pub fn hint(&self, start: &str) -> String {
        let hint = self.stderr.split('`').skip(1).step_by(2).find(|quoted| quoted.starts_with(start));
        hint.unwrap_or_else(|| panic!("no hint {start:?} in\n{}", self.stderr)).to_owned()
    }

    /// All of standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in\n{}\n{}", self.stdout, self.stderr))
    }
}

impl std::ops::Index<&str> for Csv {
    type Output = Vec<f64>;

    #[track_caller]
    fn index(&self, name: &str) -> &Vec<f64> {
        self.columns.get(name).unwrap_or_else(|| panic!("no column {name} among {:?}", self.names))
    }
}

/// Equal within `tolerance`, which is relative for values above 1.
#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance * expected.abs().max(1.0), "{actual} is not {expected}");
}
