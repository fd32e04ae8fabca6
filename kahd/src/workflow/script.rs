//! `checks.sh`, with which agents try a design's checks in their own shell. kah never runs it.

use super::{Task, task_folder};

const START: &str = r#"#!/usr/bin/env bash
# Runs the design's checks as `kahctl task verify` would. This is no evidence, and kah writes the file anew.
# Start it in the project, or in the root of a copy of the project.

project=$(cd "$(dirname "$0")/../../.." && pwd -P)
case "$(pwd -P)/" in "$project"/*) test ! -d "$project/.bridge" || cd "$project" || exit ;; esac

failed=0
check() {
  local limited=()
  if command -v timeout >/dev/null; then limited=(timeout --kill-after=2 "$seconds"); fi
  if "${limited[@]}" bash -e -o pipefail -c "$2" </dev/null; then
    printf '%s: passed\n' "$1"
  else
    printf '%s: FAILED, exit %s\n' "$1" "$?"
    failed=1
  fi
}
"#;

/// Relative to `.bridge/`.
pub fn script_file(task: &Task) -> String {
    format!("{}/checks.sh", task_folder(&task.id))
}

/// `None` until there is a design.
pub fn checks_script(task: &Task) -> Option<String> {
    let mut script = format!("{START}\nseconds={}\n", task.policy.check_timeout_s);
    for criterion in &task.design.as_ref()?.criteria {
        let id = as_one_word(&criterion.id);
        if let Some(check) = &criterion.check {
            let check = as_one_word(check);
            script += &format!("check {id} {check}\n");
        } else {
            script += &format!("printf '%s: no check\\n' {id}\n");
        }
    }
    Some(script + "exit \"$failed\"\n")
}

/// Quotes `text` for bash.
fn as_one_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
