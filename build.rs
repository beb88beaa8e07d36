//! Compiles the C logger for FMI 2, and the two releases of the example FMUs' library.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

const LOGGER: &str = "src/fmu/native/logger.c";
const EXAMPLES: &str = "fmus/examples";

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    instruct(&format!("rerun-if-changed={LOGGER}"));
    instruct(&format!("rerun-if-changed={EXAMPLES}"));
    // As much stack as on Linux, for the FMUs: Windows gives 1 MiB.
    match (env::var("CARGO_CFG_TARGET_OS")?.as_str(), env::var("CARGO_CFG_TARGET_ENV")?.as_str()) {
        ("windows", "msvc") => instruct("rustc-link-arg-bins=/STACK:8388608"),
        ("windows", _) => instruct("rustc-link-arg-bins=-Wl,--stack,8388608"),
        _ => {}
    }
    let logger = cc::Build::new().file(LOGGER).cargo_warnings(false).try_compile("adioss_logger");
    needed_natively("the FMI 2 logger", logger.map_err(Into::into))?;
    for release in ["1.0", "1.1"] {
        let library = out.join(format!("examples-{release}"));
        std::fs::write(&library, [])?;
        needed_natively("the example FMUs", compile_examples(release, &library))?;
    }
    Ok(())
}

/// `cargo check` for macOS has no C compiler and no linker elsewhere, and needs the output of neither.
fn needed_natively(what: &str, outcome: Outcome) -> Outcome {
    match outcome {
        Err(_) if env::var("TARGET")?.contains("apple") && !env::var("HOST")?.contains("apple") => {
            instruct(&format!("warning=left out {what}: there are no tools for this target"));
            Ok(())
        }
        Err(error) => Err(format!("cannot build {what}: {error}").into()),
        Ok(()) => Ok(()),
    }
}

/// The flags are fixed, so that the FMUs are the same bytes in every profile and on every build.
fn compile_examples(release: &str, library: &Path) -> Outcome {
    let target = env::var("TARGET")?;
    let built = library.with_file_name(if target.contains("windows") { "examples.dll" } else { "examples.so" });
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(format!("{EXAMPLES}/lib.rs")).env("EXAMPLE_RELEASE", release);
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=examples", "--target", &target]);
    rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Cstrip=symbols", "-Ccodegen-units=1", "-Clto"]);
    if target.ends_with("msvc") {
        rustc.arg("-Clink-arg=/Brepro");
    } else if target.contains("windows") {
        rustc.arg("-Clink-arg=-Wl,--no-insert-timestamp,--disable-auto-image-base");
    }
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let output = rustc.arg("-o").arg(&built).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(std::fs::rename(built, library)?)
}

#[allow(clippy::print_stdout, reason = "Cargo reads a build script's instructions there")]
fn instruct(instruction: &str) {
    println!("cargo::{instruction}");
}
