//! Job objects. Windows has no `fork`, so a worker does one run and ends.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::ExitStatus;

use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{FILETIME, STATUS_ACCESS_VIOLATION, STATUS_CONTROL_C_EXIT, STATUS_STACK_OVERFLOW};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, GetCurrentProcess, GetProcessTimes};

use super::ChildEnd;

/// A child and everything that it starts. All of them are killed when this is dropped, or when we die.
pub struct Family {
    pub child: Child,
    job: Option<OwnedHandle>,
}

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).kill_on_drop(true).spawn()?;
        let process = child.raw_handle().ok_or_else(|| io::Error::other("the process ended at once"))?;
        // SAFETY: the job's handle is checked and then owned; `limits` is plain integers and outlives the call.
        unsafe {
            let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
            if job.is_null() {
                return Err(io::Error::last_os_error());
            }
            let job = OwnedHandle::from_raw_handle(job);
            let mut limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = std::mem::zeroed();
            // The second flag keeps a crash from waiting behind a dialogue box.
            limits.BasicLimitInformation.LimitFlags =
                JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
            let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
            if SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size) == 0
                || AssignProcessToJobObject(job.as_raw_handle(), process) == 0
            {
                return Err(io::Error::last_os_error());
            }
            Ok(Self { child, job: Some(job) })
        }
    }

    pub fn kill(&mut self) {
        self.job = None;
    }
}

/// Nothing to do: the parent's job object ends the family.
pub fn end_own_family() {}

/// Does `work` in this process, which must then end.
///
/// # Safety
/// None is needed here. It is `unsafe` as on other systems.
pub unsafe fn in_fresh_process(
    _from_parent: &File,
    _spares_servers: bool,
    work: impl FnOnce(),
) -> io::Result<ChildEnd> {
    work();
    Ok(ChildEnd::Spent)
}

/// How a process ended, as in "it crashed (exception 0xC0000005: access violation)".
pub fn describe_exit(status: ExitStatus) -> String {
    match status.code().unwrap_or_default() {
        STATUS_ACCESS_VIOLATION => "exception 0xC0000005: access violation".into(),
        STATUS_STACK_OVERFLOW => "exception 0xC00000FD: stack overflow".into(),
        code if code < 0 => format!("exception {:#010X}", code as u32),
        code => format!("exit code {code}"),
    }
}

/// Only Ctrl-C has a code of its own. A process that the Task Manager ends looks like one that called `exit(1)`.
pub fn was_killed(status: ExitStatus) -> bool {
    status.code() == Some(STATUS_CONTROL_C_EXIT)
}

/// Processor time of this process.
pub fn cpu_seconds() -> f64 {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME { dwLowDateTime: 0, dwHighDateTime: 0 }; 4];
    // SAFETY: the four times outlive the call, which fills them in.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user) };
    let seconds = |time: FILETIME| (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) as f64 * 1e-7;
    seconds(kernel) + seconds(user)
}

/// Waits for Ctrl-C.
pub async fn stop_request(_on_hangup: bool) -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Windows cannot copy a process, so the work is not done.
pub fn in_copy(_patience: std::time::Duration, _work: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    None
}
