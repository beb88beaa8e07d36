//! Process groups and `fork`.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use super::ChildEnd;

/// A child and everything that it starts. All of them are killed when this is dropped.
pub struct Family(libc::pid_t);

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let id = child.id().ok_or_else(|| io::Error::other("the process ended at once"))?;
        Ok((child, Self(id as libc::pid_t)))
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        // SAFETY: a plain system call, on a group that `spawn` created.
        unsafe { libc::killpg(self.0, libc::SIGKILL) };
    }
}

/// Ends whatever this process started, and then itself, if it is the head of a [`Family`].
pub fn end_own_family() {
    // SAFETY: plain system calls. The check spares the group of a shell or script that started us by hand.
    unsafe {
        if libc::getpgrp() == libc::getpid() {
            libc::killpg(0, libc::SIGKILL);
        }
    }
}

/// Does `work` in a copy of this process, which costs a tenth of starting the program again.
///
/// The copy is killed when `from_parent` closes.
///
/// # Safety
/// The process must have no other threads.
pub unsafe fn in_fresh_process(from_parent: &File, work: impl FnOnce()) -> io::Result<ChildEnd> {
    let (ended, alive) = io::pipe()?;
    // SAFETY: with one thread, no lock is held that the copy could wait for.
    let child = unsafe { libc::fork() };
    if child == 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: a plain system call about this process.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)
        };
        let code = if catch_unwind(AssertUnwindSafe(work)).is_ok() { 0 } else { 101 };
        // SAFETY: flushes what FMUs wrote, then ends the copy without running the original's destructors.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(code)
        }
    }
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    drop(alive);
    let mut watched =
        [ended.as_raw_fd(), from_parent.as_raw_fd()].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    loop {
        let mut status = 0;
        // SAFETY: `watched` and `status` outlive the calls, and `child` is ours until it has been waited for.
        let (waited, orphaned) = unsafe {
            // The time-out covers an FMU whose own children keep `alive` open.
            libc::poll(watched.as_mut_ptr(), 2, 100);
            let [over, orphaned] = watched.map(|pipe| pipe.revents != 0);
            if orphaned {
                libc::kill(child, libc::SIGKILL);
            }
            (libc::waitpid(child, &mut status, if over || orphaned { 0 } else { libc::WNOHANG }), orphaned)
        };
        if orphaned {
            return Ok(ChildEnd::Spent);
        }
        match waited {
            0 => {}
            -1 => return Err(io::Error::last_os_error()),
            _ => return Ok(ChildEnd::Ended(describe_exit(ExitStatus::from_raw(status)))),
        }
    }
}

/// How a process ended, as in "it crashed (signal 11, Segmentation fault)".
pub fn describe_exit(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGKILL) => "signal 9: killed, perhaps for lack of memory".into(),
        Some(number) => {
            // SAFETY: `strsignal` gives a C string for every signal that can end a process, and it is copied at once.
            let name = unsafe { CStr::from_ptr(libc::strsignal(number)) }.to_string_lossy();
            format!("signal {number}: {name}")
        }
        None => format!("exit code {}", status.code().unwrap_or_default()),
    }
}

/// Processor time of this process and of the children that it has waited for.
pub fn cpu_seconds() -> f64 {
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
    let used_by = |who| {
        // SAFETY: `rusage` is plain integers, which the call fills in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        seconds(usage.ru_utime) + seconds(usage.ru_stime)
    };
    used_by(libc::RUSAGE_SELF) + used_by(libc::RUSAGE_CHILDREN)
}

/// Waits for Ctrl-C or a request to terminate.
pub async fn stop_request() -> io::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}
