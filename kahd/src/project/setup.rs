//! The daemon's part in `init` and `deinit`, for a project that it serves.

use kah_proto::{Init, Initialised, Party, Result};

use super::{Caller, Project};

impl Project {
    pub(super) fn init(&self, caller: &Caller, request: &Init) -> Result<Initialised> {
        self.require_user_during_task(caller, "init")?;
        let done = self.store.amend(request)?;
        if !request.dry_run {
            self.store.turn_protection_on(self.root())?;
        }
        Ok(done)
    }

    pub(super) fn deinit(&self, caller: &Caller, shares_exclude_file: bool) -> Result<()> {
        self.require_user_during_task(caller, "deinit")?;
        self.store
            .turn_protection_off(self.root(), shares_exclude_file)
    }

    /// An agent's shell may lack the user's variables, so its answer counts only while there is no other.
    pub(super) fn use_ignore_file(&self, caller: &Caller, path: String) -> Result<()> {
        let is_user = self.party_behind(caller) == Party::User;
        if is_user || self.workspace().ignore_file.is_none() {
            self.store.use_ignore_file(path)?;
        }
        Ok(())
    }
}
