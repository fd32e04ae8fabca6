//! A scratch home and project, and the commands that run in them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Shim, eventually, is_running, signal};

/// A scratch home and project. Dropping it ends the daemon that was started in it.
pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    pub kahctl: PathBuf,
    pub env: BTreeMap<String, OsString>,
    _folder: TempDir,
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let started = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = started
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        // A command that refuses its input may not read it all.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The refusal of a command that was given `--json`.
    #[track_caller]
    pub fn refusal(self, code: &str) -> Value {
        assert_eq!(self.code, Some(1), "{self:?}");
        let refusal: Value =
            serde_json::from_str(&self.stderr).unwrap_or_else(|_| panic!("{self:?}"));
        assert_eq!(refusal["code"], code, "{refusal}");
        assert_ne!(refusal["hint"], "");
        refusal
    }
}

impl Sandbox {
    pub fn new(kahctl: &str, home: &str, project: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("kah-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = root.join(home);
        let project = root.join(project);
        let kahctl = PathBuf::from(kahctl);
        for path in [&home, &project, &root.join("bin"), &root.join("tmp")] {
            std::fs::create_dir_all(path).unwrap();
        }
        // Only the folders of the tools that tests use, and not the rest of this process's PATH.
        let outer = std::env::var_os("PATH").unwrap_or_default();
        let tools = ["git", "node", "tmux"]
            .map(|tool| std::env::split_paths(&outer).find(|dir| dir.join(tool).exists()));
        let ours = [root.join("bin"), kahctl.parent().unwrap().into()];
        let path = ours
            .into_iter()
            .chain(tools.into_iter().flatten())
            .chain(["/usr/bin".into(), "/bin".into()]);
        let env = [
            ("HOME", home.clone().into()),
            ("PATH", std::env::join_paths(path).unwrap()),
            ("TMPDIR", root.join("tmp").into()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let env = env
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Self {
            root,
            home,
            project,
            kahctl,
            env,
            _folder: folder,
        }
    }

    /// With a Git repository of one commit, and the workflow on.
    pub fn initialised(self) -> Self {
        self.write("src/lib.txt", "one\ntwo\n");
        self.write(".gitignore", ".env\n/build/\n/queue\n");
        self.git("init -q");
        self.commit();
        self.ok(&["init", "--workflow"]);
        self
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.project);
        command
    }

    pub fn kahctl(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.kahctl);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.kahctl(arguments))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).succeeded()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], arguments].concat())).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, arguments: &[&str], code: &str) -> Value {
        self.run(&[&["--json"], arguments].concat()).refusal(code)
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.command("sh").args(["-ec", script])).succeeded()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always {arguments}"))
    }

    #[track_caller]
    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// Changes one setting of `workflow.json`.
    pub fn set_policy(&self, key: &str, value: impl Into<Value>) {
        let mut policy: Value = serde_json::from_str(&self.read(".bridge/workflow.json")).unwrap();
        policy[key] = value.into();
        self.write(".bridge/workflow.json", format!("{policy:#}"));
    }

    /// A shim that has joined the daemon.
    pub fn shim(&self, agent: &str) -> Shim {
        let mut shim = self.shim_in(&self.project, agent);
        shim.ok("health_check", Value::Null);
        shim
    }

    pub fn kah_home(&self) -> PathBuf {
        self.env
            .get("KAH_HOME")
            .map_or_else(|| self.home.join(".local/state/kah"), PathBuf::from)
    }

    pub fn daemon_pid(&self) -> Option<u32> {
        let status = Ran::of(
            self.kahctl(&["daemon", "status", "--json"])
                .current_dir(&self.root),
        );
        serde_json::from_str::<Value>(&status.stdout).ok()?["pid"]
            .as_u64()
            .map(|pid| pid as u32)
    }

    /// Returns once the daemon is dead. Open shims then start another.
    pub fn kill_daemon(&self) {
        let mut pid = None;
        eventually("a daemon runs", || {
            pid = self.daemon_pid();
            pid.is_some()
        });
        signal(pid.unwrap(), libc::SIGKILL);
        eventually("the daemon is dead", || !is_running(pid.unwrap()));
    }

    /// Another project under the same home, and so the same daemon.
    pub fn add_project(&self, name: &str) -> PathBuf {
        let folder = self.root.join(name);
        std::fs::create_dir(&folder).unwrap();
        Ran::of(self.kahctl(&["init", "--workflow"]).current_dir(&folder)).succeeded();
        folder
    }

    pub fn shim_in(&self, folder: &Path, agent: &str) -> Shim {
        let mut command = self.kahctl(&["mcp", "--agent", agent]);
        command.current_dir(folder);
        Shim::start(command, "kah-test")
    }

    /// Kills what other programs have left running. Whatever has this scratch home was started from here. Linux only.
    pub fn end_strays(&self) {
        let ours = format!("\0HOME={}\0", self.home.display());
        for process in std::fs::read_dir("/proc").unwrap().flatten() {
            let environment = std::fs::read(process.path().join("environ")).unwrap_or_default();
            let environment = format!("\0{}", String::from_utf8_lossy(&environment));
            if environment.contains(&ours)
                && let Ok(pid) = process.file_name().to_string_lossy().parse()
            {
                signal(pid, libc::SIGKILL);
            }
        }
    }

    /// The daemon's log, all days.
    pub fn log(&self) -> String {
        self.ok(&["daemon", "logs", "-n", "100000"])
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        Ran::of(self.kahctl(&["daemon", "stop"]).current_dir(&self.root));
    }
}
