//! What commands print, as one text that is the same on every run and on every machine.

use regex_lite::Regex;

use crate::Sandbox;

/// Each pattern matches something that differs from run to run. The text beside it takes its place.
const MASKS: [(&str, &str); 9] = [
    (r"\btask_[a-z0-9]{12}\b", "[TASK_ID]"),
    (r"\bmsg_[a-z0-9]{12}\b", "[MESSAGE_ID]"),
    (r"\b[0-9a-f]{64}\b", "[HASH]"),
    (r"\b[0-9a-f]{12}\b", "[SHORT_HASH]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?", "[TIME]"),
    (r"\b\d\d:\d\d:\d\d\b", "[TIME]"),
    (r"\b\d{8}-\d{6}-\d{6}\b", "[TIME]"),
    (r"\b\d+(\.\d+)? ?(ms|s)\b", "[DURATION]"),
    (r#"\b(pid"?:? )\d+"#, "$1[PID]"),
];

impl Sandbox {
    /// Runs `kahctl`, and returns the command line, both outputs and the exit code, all masked.
    pub fn transcript(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        let mut text = format!("$ kahctl {}\n{}", arguments.join(" "), ran.stdout);
        if !ran.stderr.is_empty() {
            text += &format!("[stderr]\n{}", ran.stderr);
        }
        match ran.code {
            Some(code) => text += &format!("[exit {code}]\n"),
            None => text += "[ended by a signal]\n",
        }
        self.masked(&text)
    }

    /// Replaces paths of this machine, ids, hashes, times, durations and process ids by placeholders.
    pub fn masked(&self, text: &str) -> String {
        let mut text = text
            .replace(self.kahctl.to_str().unwrap(), "[KAHCTL]")
            .replace(self.root.to_str().unwrap(), "[ROOT]");
        for (pattern, placeholder) in MASKS {
            let pattern = Regex::new(pattern).unwrap();
            text = pattern.replace_all(&text, placeholder).into_owned();
        }
        text
    }
}
