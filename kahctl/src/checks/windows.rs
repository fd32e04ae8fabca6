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

/// Git's own. The `bash.exe` on `PATH` is often the one that starts Linux, which has other programs and other paths.
pub fn find_bash() -> Option<PathBuf> {
    let git = which::which("git").ok();
    let mut places: Vec<PathBuf> = git
        .iter()
        .flat_map(|git| git.ancestors().skip(2).take(2))
        .map(Into::into)
        .collect();
    places
        .extend(std::env::var_os("ProgramFiles").map(|programs| Path::new(&programs).join("Git")));
    places.extend(
        std::env::var_os("LOCALAPPDATA").map(|local| Path::new(&local).join(r"Programs\Git")),
    );
    let named = std::env::var_os("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    named
        .into_iter()
        .chain(places.iter().map(|place| place.join(r"bin\bash.exe")))
        .find(|bash| bash.is_file())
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
