//! Keeps what an FMU prints or reads away from the pipes that carry our messages.

use std::fs::File;
use std::io;

/// The pipes to the parent process, no longer reachable as standard input and output.
pub struct Pipes {
    pub from_parent: File,
    pub to_parent: File,
}

/// Takes standard input and output for our own use. Afterwards the first is empty, and the second is standard error.
#[cfg(unix)]
pub fn take_pipes() -> io::Result<Pipes> {
    use std::os::fd::{AsFd, AsRawFd};

    unsafe extern "C" {
        #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
        static stdout: *mut libc::FILE;
    }

    let from_parent = io::stdin().as_fd().try_clone_to_owned()?.into();
    let to_parent = io::stdout().as_fd().try_clone_to_owned()?.into();
    let nothing = File::open("/dev/null")?;
    // SAFETY: all four descriptors are open, and the C library's `stdout` has not been written to yet.
    unsafe {
        if libc::dup2(nothing.as_raw_fd(), 0) < 0 || libc::dup2(2, 1) < 0 {
            return Err(io::Error::last_os_error());
        }
        // By lines, or a crash would take an FMU's last words with it.
        libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
    }
    Ok(Pipes { from_parent, to_parent })
}

/// Takes standard input and output for our own use. Afterwards the first is empty, and the second is standard error.
#[cfg(windows)]
pub fn take_pipes() -> io::Result<Pipes> {
    use std::os::windows::io::{AsHandle, IntoRawHandle};

    use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle};

    let from_parent = io::stdin().as_handle().try_clone_to_owned()?.into();
    let to_parent = io::stdout().as_handle().try_clone_to_owned()?.into();
    let (nothing, errors) = (File::open("NUL")?, io::stderr().as_handle().try_clone_to_owned()?);
    // SAFETY: nothing has used the runtimes' streams yet, and the two handles stay open for good.
    unsafe {
        runtimes::redirect().map_err(io::Error::other)?;
        // For the runtimes that are loaded later, or linked into an FMU.
        SetStdHandle(STD_INPUT_HANDLE, nothing.into_raw_handle());
        SetStdHandle(STD_OUTPUT_HANDLE, errors.into_raw_handle());
    }
    Ok(Pipes { from_parent, to_parent })
}

/// Windows has two C runtimes, each with streams of its own: MinGW's FMUs use the first, and Visual Studio's the second.
#[cfg(windows)]
mod runtimes {
    use std::ffi::{c_char, c_int, c_void};

    use libloading::{Error, Library};

    /// Points standard input at nothing and standard output at standard error, in both.
    ///
    /// # Safety
    /// Nothing may have used their streams, and no other thread may open a handle meanwhile.
    pub unsafe fn redirect() -> Result<(), Error> {
        const UNBUFFERED: c_int = 4;
        type File = [usize; 6];
        // SAFETY: these are the system's own libraries, and the signatures are those of their headers.
        unsafe {
            let runtimes = [Library::new("msvcrt.dll")?, Library::new("ucrtbase.dll")?];
            let old = runtimes[0].get::<unsafe extern "C" fn() -> *mut File>("__iob_func")?();
            let new = *runtimes[1].get::<unsafe extern "C" fn(u32) -> *mut File>("__acrt_iob_func")?;
            let outputs = [[old.add(1), old.add(2)], [new(1), new(2)]];
            // They hold the same two handles, so both must let go before either gets a new one with the same number.
            for runtime in &runtimes {
                let close = runtime.get::<unsafe extern "C" fn(c_int) -> c_int>("_close")?;
                close(0);
                close(1);
            }
            for (runtime, outputs) in runtimes.into_iter().zip(outputs) {
                runtime.get::<unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int>("_open")?(c"NUL".as_ptr(), 0);
                runtime.get::<unsafe extern "C" fn(c_int, c_int) -> c_int>("_dup2")?(2, 1);
                // They cannot buffer by lines, and a crash would take an FMU's last words with it.
                let buffer =
                    runtime.get::<unsafe extern "C" fn(*mut File, *mut c_void, c_int, usize) -> c_int>("setvbuf")?;
                for output in outputs {
                    buffer(output, std::ptr::null_mut(), UNBUFFERED, 0);
                }
                std::mem::forget(runtime);
            }
        }
        Ok(())
    }
}
