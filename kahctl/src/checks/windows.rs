use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

use win32job::{ExtendedLimitInfo, Job};

/// A check's processes. Closing their job ends them.
pub struct Group {
    pub leader: Child,
    _job: Job,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let leader = command.spawn()?;
        // This fails for a shell that has ended already.
        let _ = job.assign_process(leader.as_raw_handle() as isize);
        Ok(Self { leader, _job: job })
    }
}
