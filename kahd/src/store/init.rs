//! Making a `.bridge/`, or adopting one that came from elsewhere.

use std::path::Path;

use kah_proto::{BRIDGE_DIR, Init, Initialised, IoContext, Outcome, Result};
use serde_json::Value;

use super::folder::{LOCK_FILE, NOT_A_CLONE, open_folder};
use super::policy::POLICY_FILE;
use super::{Claim, Confined, Disk, OpenError, Secret, Store, format, policy, shown};
use crate::workflow::task_folder;

const GITIGNORE: &str = ".gitignore";

/// For a project that is not being served yet.
pub fn init(root: &Path, secret: &Secret, request: &Init) -> Result<Initialised, OpenError> {
    let existed = root.join(BRIDGE_DIR).symlink_metadata().is_ok();
    if !existed && request.dry_run {
        let policy = policy::parse(&policy::amended(None, request)?)?;
        return Ok(Initialised {
            outcome: Outcome::Created,
            policy,
            set_aside: None,
        });
    }
    if !existed {
        let made = Confined::at(root)
            .and_then(|root| root.create_dir(BRIDGE_DIR).and_then(|()| root.sync_dir("")));
        made.cannot(format_args!("create {}/{BRIDGE_DIR}", root.display()))?;
    }
    let folder = open_folder(root)?;
    let store = Store::new(Box::new(open_folder(root)?), secret.clone());
    if store.is_ours()? {
        return Ok(store.amend(request)?);
    }

    let foreign = store.foreign_entries(&folder)?;
    let kept_policy = if foreign.iter().any(|path| path == POLICY_FILE) {
        None
    } else {
        store.policy_text()?
    };
    let text = policy::amended(kept_policy.as_deref(), request)?;
    let policy = policy::parse(&text)?;
    let aside = format!(
        "set-aside-{}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S")
    );
    if !request.dry_run {
        if folder.is_link(LOCK_FILE) {
            store.discard(LOCK_FILE);
        }
        let _claim = Claim::take(root)?;
        folder
            .make_private()
            .cannot(format_args!("make {BRIDGE_DIR} private"))?;
        for path in &foreign {
            store.move_into(&aside, path)?;
        }
        store.write(GITIGNORE, b"*\n")?;
        store.write(POLICY_FILE, text.as_bytes())?;
        store.mark_active_tasks()?;
        store.seal_project()?;
    }
    let outcome = if existed {
        Outcome::Adopted
    } else {
        Outcome::Created
    };
    Ok(Initialised {
        outcome,
        policy,
        set_aside: (!foreign.is_empty()).then(|| shown(&aside)),
    })
}

impl Store {
    /// `init` in a project that is already this user's.
    pub fn amend(&self, request: &Init) -> Result<Initialised> {
        let before = self.policy_text()?;
        let text = policy::amended(before.as_deref(), request)?;
        let policy = policy::parse(&text)?;
        let ignores_itself = self.read(GITIGNORE)?.is_some();
        let wanted = [
            (POLICY_FILE, text.as_str(), before.as_ref() == Some(&text)),
            (GITIGNORE, "*\n", ignores_itself),
        ];
        let mut outcome = Outcome::Unchanged;
        for (path, text, _) in wanted.into_iter().filter(|(.., present)| !present) {
            outcome = Outcome::Updated;
            if !request.dry_run {
                self.write(path, text.as_bytes())?;
            }
        }
        Ok(Initialised {
            outcome,
            policy,
            set_aside: None,
        })
    }

    /// What must not be served: links, old messages, and files of another format, such as the original's.
    fn foreign_entries(&self, folder: &Confined) -> Result<Vec<String>> {
        let has_our_format = |path: &str, format: format::Format| {
            let bytes = self.read(path).ok().flatten().unwrap_or_default();
            let json = serde_json::from_str::<Value>(kah_proto::text::without_bom(
                &String::from_utf8_lossy(&bytes),
            ));
            json.is_ok_and(|json| format.reads(json["format"].as_u64()))
        };
        let mut foreign = self.list("")?;
        foreign.retain(|name| match name.as_str() {
            LOCK_FILE | "broker.db" => false,
            NOT_A_CLONE => !self.disk.list(name).is_ok_and(|names| names.is_empty()),
            "slots" | "active" | "project.json" | "git.json" => true,
            POLICY_FILE => !has_our_format(name, format::POLICY),
            _ => folder.is_link(name),
        });
        if !foreign.iter().any(|name| name == "tasks") {
            let tasks = self.list("tasks")?.into_iter().map(|id| task_folder(&id));
            foreign.extend(tasks.filter(|task| {
                !has_our_format(&format!("{task}/task.json"), format::TASK)
                    || folder.is_link(&format!("{task}/artifacts"))
            }));
        }
        Ok(foreign)
    }

    fn move_into(&self, folder: &str, path: &str) -> Result<()> {
        let target = format!("{folder}/{path}");
        let moved = self
            .create_folders(super::parent(&target))
            .and_then(|()| self.disk.rename(path, &target));
        moved
            .and_then(|()| self.disk.sync_dir(super::parent(&target)))
            .cannot(format_args!("set {} aside", shown(path)))
    }
}
