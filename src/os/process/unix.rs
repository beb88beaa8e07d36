//! Process groups and `fork`.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use super::ChildEnd;

/// A child and everything that it starts. All of them are killed when this is dropped.
pub struct Family {
    pub child: Child,
}

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Ok(Self { child: command.process_group(0).spawn()? })
    }

    /// Does nothing once the child has been waited for, since another process may then have its id.
    pub fn kill(&mut self) {
        if let Some(id) = self.child.id() {
            // SAFETY: a plain system call, on a group that `spawn` created and whose id is still taken.
            unsafe { libc::killpg(id as libc::pid_t, libc::SIGKILL) };
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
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
/// The copy is killed when `from_parent` closes. With `spares_servers`, what it leaves outside this process group lives on.
///
/// # Safety
/// The process must have no other threads.
pub unsafe fn in_fresh_process(from_parent: &File, spares_servers: bool, work: impl FnOnce()) -> io::Result<ChildEnd> {
    let (ended, alive) = io::pipe()?;
    #[cfg(target_os = "linux")]
    // SAFETY: a plain system call about this process. What the copy leaves running becomes a child of this one.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1)
    };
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
        match waited {
            0 => continue,
            -1 => return Err(io::Error::last_os_error()),
            _ => {}
        }
        let (status, is_alone) = (ExitStatus::from_raw(status), !spares_servers && end_children());
        return Ok(if orphaned || status.success() && !is_alone {
            ChildEnd::Spent
        } else {
            ChildEnd::Ended(status.into())
        });
    }
}

/// Kills and awaits this process's children, and theirs as they come to it. Tells whether none is left for certain.
fn end_children() -> bool {
    // SAFETY: a plain system call, which may be given no place for the status.
    let wait = |child, flags| unsafe { libc::waitpid(child, std::ptr::null_mut(), flags) };
    loop {
        match wait(-1, libc::WNOHANG) {
            -1 => return cfg!(target_os = "linux"),
            0 => {}
            _ => continue,
        }
        // SAFETY: a plain system call. A child keeps its id until this process has waited for it.
        let killed = children().filter(|&child| unsafe { libc::kill(child, libc::SIGKILL) } == 0);
        if killed.filter(|&child| wait(child, 0) == child).count() == 0 {
            return false;
        }
    }
}

fn children() -> impl Iterator<Item = libc::pid_t> {
    let parent = format!("PPid:\t{}", std::process::id());
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("status")).ok()?;
        status.split(|&byte| byte == b'\n').any(|line| line == parent.as_bytes()).then_some(id)
    })
}

pub fn was_killed(status: ExitStatus) -> bool {
    use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};

    matches!(status.signal(), Some(SIGKILL | SIGTERM | SIGHUP | SIGINT | SIGQUIT | SIGXCPU | SIGXFSZ))
}

/// How a process ended, as in "it crashed (signal 11, Segmentation fault)".
pub fn describe_exit(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGKILL) => "signal 9, perhaps for lack of memory".into(),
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

/// Waits for Ctrl-C, a request to terminate, or if asked the loss of the terminal.
pub async fn stop_request(on_hangup: bool) -> io::Result<()> {
    // SAFETY: `sigaction` is plain data, which the call fills in. It changes nothing.
    let is_under_nohup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter();
    let kinds = kinds.chain((on_hangup && !is_under_nohup).then(SignalKind::hangup));
    let mut signals = kinds.map(signal).collect::<io::Result<Vec<_>>>()?;
    futures_util::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    Ok(())
}

/// What `work` gives in a copy of this process, unless it crashes there or takes longer than `patience`.
///
/// The copy has no other thread, and none of this process's open files or shared memory. So nothing that it does with
/// those reaches this process, or a program that this one talks to.
pub fn in_copy(patience: Duration, work: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let (mut from_copy, mut to_original) = UnixStream::pair().ok()?;
    from_copy.set_read_timeout(Some(patience)).ok()?;
    // SAFETY: the C library keeps its allocator usable in the copy. One that waits for another thread's lock is killed.
    let copy = unsafe { libc::fork() };
    if copy == 0 {
        let bytes = detach(to_original.as_raw_fd()).ok().and_then(|()| catch_unwind(AssertUnwindSafe(work)).ok()?);
        _ = bytes.map(|it| to_original.write_all(&it.len().to_le_bytes()).and_then(|()| to_original.write_all(&it)));
        // SAFETY: ends the copy without running the original's destructors.
        unsafe { libc::_exit(0) }
    } else if copy < 0 {
        return None;
    }
    drop(to_original);
    let mut length = [0; size_of::<usize>()];
    let bytes = from_copy.read_exact(&mut length).and_then(|()| {
        let mut bytes = vec![0; usize::from_le_bytes(length)];
        from_copy.read_exact(&mut bytes).map(|()| bytes)
    });
    // SAFETY: plain system calls. The copy keeps its id until it has been waited for.
    unsafe {
        if libc::waitpid(copy, std::ptr::null_mut(), libc::WNOHANG) == 0 {
            libc::kill(copy, libc::SIGKILL);
            libc::waitpid(copy, std::ptr::null_mut(), 0);
        }
    }
    bytes.ok()
}

/// Takes from a copy all that it shares with the original, but for the file `kept`.
fn detach(kept: RawFd) -> io::Result<()> {
    // SAFETY: plain system calls about this process, which is to leave no core file and not to outlive the original.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    let listed = std::fs::read_dir("/dev/fd")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for file in listed.filter(|file| *file != kept).collect::<Vec<RawFd>>() {
        // SAFETY: the number stays that of an open file, for whoever owns it.
        unsafe { libc::dup2(nothing.as_raw_fd(), file) };
    }
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let shared = |line: &str| {
        let (start, end) = line.split_once(" rw-s ")?.0.split_once('-')?;
        usize::from_str_radix(start, 16).ok().zip(usize::from_str_radix(end, 16).ok())
    };
    for (start, end) in String::from_utf8_lossy(&maps).lines().filter_map(shared) {
        // SAFETY: a write there now ends the copy, which its caller is ready for.
        unsafe { libc::mprotect(start as *mut libc::c_void, end - start, libc::PROT_READ) };
    }
    Ok(())
}
