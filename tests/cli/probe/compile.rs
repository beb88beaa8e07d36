//! Compiles each variant of the probe once, and keeps it under `target`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use adioss::internals::digest::Digest;
use adioss::internals::os::platform::LIBRARY_SUFFIX;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fmus/probe");

pub fn probe(defines: &[String], needs_bundled: bool) -> Vec<u8> {
    let mut flags = defines.to_vec();
    if needs_bundled {
        flags.push(bundled_file(1.0).display().to_string());
    }
    std::fs::read(compile("probe.c", &flags)).unwrap()
}

pub fn library(source: &str) -> Vec<u8> {
    std::fs::read(compile(source, &[])).unwrap()
}

pub fn bundled(gain: f64) -> Vec<u8> {
    std::fs::read(bundled_file(gain)).unwrap()
}

fn bundled_file(gain: f64) -> PathBuf {
    let naming = match std::env::consts::OS {
        "macos" => "-Wl,-install_name,@loader_path/libbundled.dylib",
        "windows" => "bundled.def",
        _ => "-Wl,-soname,libbundled.so",
    };
    compile("bundled.c", &[format!("-DGAIN={gain:?}"), naming.into()])
}

fn compile(source: &str, flags: &[String]) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let texts = [source, "model.h"].map(|name| std::fs::read_to_string(Path::new(SOURCES).join(name)).unwrap());
    let key = Digest::of_bytes(format!("{texts:?}{flags:?}").as_bytes()).short();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("probes");
    let library = folder.join(format!("{key}{LIBRARY_SUFFIX}"));
    if !library.exists() {
        std::fs::create_dir_all(&folder).unwrap();
        let draft = folder.join(format!("{key}.{}", std::process::id()));
        let mut compiler = Command::new(std::env::var("CC").unwrap_or("cc".into()));
        // No `-lm`: like many real FMUs, the probe counts on the importer for the maths library.
        compiler.current_dir(SOURCES).args(["-shared", "-fPIC", "-ffp-contract=off", source]).args(flags);
        // An FMU cannot count on MinGW's own DLL.
        compiler.args(cfg!(windows).then_some("-static-libgcc"));
        let output = compiler.arg("-o").arg(&draft).output().expect("the tests need a C compiler named `cc`");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        std::fs::rename(draft, &library).unwrap();
    }
    library
}
