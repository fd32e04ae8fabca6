//! Starting and ending a check on Windows.

use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use win32job::{ExtendedLimitInfo, Job};

const CREATE_SUSPENDED: u32 = 4;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// `ResumeThread` would need the handle of the first thread, which `Child` does not give.
    fn NtResumeProcess(process: RawHandle) -> i32;
}

pub const HOW_TO_GET_BASH: &str = "Install Git for Windows, which brings Git Bash.";

/// Finds Git's own bash. The `bash.exe` on `PATH` is often the one that starts Linux, which has other programs and other paths.
pub fn find_bash() -> Option<PathBuf> {
    let mut git_folders: Vec<PathBuf> = Vec::new();
    if let Ok(git) = which::which("git") {
        // git.exe is in `cmd` or in `mingw64\bin`, below Git's folder.
        for folder in git.ancestors().skip(2).take(2) {
            git_folders.push(folder.into());
        }
    }
    if let Some(programs) = std::env::var_os("ProgramFiles") {
        git_folders.push(Path::new(&programs).join("Git"));
    }
    if let Some(local) = std::env::var_os("LOCALAPPDATA") {
        git_folders.push(Path::new(&local).join(r"Programs\Git"));
    }
    let named = std::env::var_os("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    let mut candidates = Vec::from_iter(named);
    for folder in git_folders {
        candidates.push(folder.join(r"bin\bash.exe"));
    }
    candidates.into_iter().find(|bash| bash.is_file())
}

pub fn command(bash: &Path, check: &str) -> io::Result<Command> {
    let mut command = Command::new(bash);
    // Git Bash reads quotes and backslashes on its command line by rules of its own. A variable arrives as it is.
    command
        .args(super::BASH_OPTIONS)
        .args(["-c", r#"eval "$KAH_CHECK""#])
        .env("KAH_CHECK", check)
        .stdin(Stdio::null());
    Ok(command)
}

/// A check's processes. Closing their job ends them.
pub struct Group {
    pub leader: Child,
    _job: Job,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        // Git's bash.exe starts another at once, which must be in the job too.
        let mut leader = command.creation_flags(CREATE_SUSPENDED).spawn()?;
        let assigned = job.assign_process(leader.as_raw_handle() as isize);
        // SAFETY: the handle is of a child that has not been waited for.
        if assigned.is_err() || unsafe { NtResumeProcess(leader.as_raw_handle()) } < 0 {
            leader.kill()?;
            return Err(io::Error::other("bash cannot be started in a job"));
        }
        Ok(Self { leader, _job: job })
    }
}
