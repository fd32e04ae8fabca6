use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Args;
use kah_proto::{
    Code, Init, IoContext, Outcome, Policy, Refusal, Request, Result, limits, sha256_hex,
};
use serde_json::json;

use super::{SlotOption, init};
use crate::daemon::Daemon;
use crate::output::{Format, Text, is_interactive};
use crate::project::{Hints, as_text, canonical};
use crate::{git, multiplexer};

/// A tmux server that is already running has the environment of whoever started it.
const PASSED_ON: [&str; 5] = [
    "PATH",
    "KAH_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "BRIDGE_WORKSPACE_ROOT",
];

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    slot: SlotOption,
    /// Work in a Git worktree beside this project, on the branch kah/SLOT
    #[arg(long)]
    worktree: bool,
    /// Open the session without attaching to it
    #[arg(long, short)]
    detach: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut slot = arguments
        .slot
        .chosen()
        .as_deref()
        .map(limits::slot_name)
        .transpose()?;
    let mut project = Hints::from_env().place_for_init()?;
    Daemon::new(None)?.call::<()>(Request::RequireUser {
        command: "up".into(),
        during_task: false,
    })?;
    let programs = [
        multiplexer::program()?,
        find_client("claude")?,
        find_client("codex")?,
    ];

    let mut setup = Init {
        workflow: true,
        ..Init::default()
    };
    if arguments.worktree {
        setup.inherit = Daemon::new(Some(project.clone()))?
            .call(Request::Policy)
            .ok();
        project = worktree(Path::new(&project), slot.as_deref().unwrap_or("work"))?;
        // There the slot is the project's default, so that nothing needs to be told.
        setup.slot = slot.take();
    }
    let report = init::set_up(project.clone(), setup)?;
    let bridge = report.bridge.as_ref();
    let is_news = bridge
        .map(|bridge| bridge.outcome)
        .into_iter()
        .chain(report.files.iter().map(|file| file.outcome));
    if !format.json
        && is_news
            .into_iter()
            .any(|outcome| outcome != Outcome::Unchanged)
    {
        let mut text = Text::default();
        init::describe_changes(&report, &mut text);
        text.print();
    }
    let policy = bridge
        .map(|bridge| bridge.policy.clone())
        .unwrap_or_default();
    let slot = slot.filter(|slot| *slot != policy.default_slot);
    let session = Session::new(&programs[0], &project, slot, arguments.worktree);
    let is_new = session
        .tmux(&["has-session", "-t", &session.target])
        .is_err();
    if is_new {
        session.open(&programs[1], &programs[2], &policy)?;
    }
    format.report(
        &json!({"session": session.name, "project": project, "created": is_new}),
        |_, text| {
            text.line(format_args!(
                "{} session {}.",
                if is_new { "Opened" } else { "Found" },
                session.name
            ));
        },
    )?;
    if !arguments.detach && is_interactive() {
        let enter = if std::env::var_os("TMUX").is_some() {
            "switch-client"
        } else {
            "attach-session"
        };
        Command::new(&programs[0])
            .args([enter, "-t", &session.target])
            .status()
            .cannot("attach to the session")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn find_client(name: &str) -> Result<PathBuf> {
    which::which(name).map_err(|_| {
        Refusal::invalid(
            format!("`{name}` is not on PATH."),
            "Install it, and sign in once.",
        )
    })
}

/// Makes the worktree unless it is there, and returns its path.
fn worktree(project: &Path, name: &str) -> Result<String> {
    let folder = project.with_file_name(format!(
        "{}-{name}",
        project.file_name().unwrap_or_default().display()
    ));
    let repository = |root: &Path| {
        canonical(&root.join(git::ask(root, &["rev-parse", "--git-common-dir"])?)).ok()
    };
    if !folder.join(".git").is_file() || repository(&folder) != repository(project) {
        let branch = format!("kah/{name}");
        let exists = git::ask(
            project,
            &["rev-parse", "--verify", &format!("refs/heads/{branch}")],
        )
        .is_some();
        let mut add = git::command(project);
        add.args(["worktree", "add", "--quiet"])
            .arg(&folder)
            .args((!exists).then_some("-b"))
            .arg(branch);
        let output = add.output().cannot("run git")?;
        if !output.status.success() {
            let message = format!(
                "Git cannot add the worktree: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
            return Err(Refusal::invalid(
                message,
                "A worktree needs a repository with a commit, and a free folder.",
            ));
        }
    }
    as_text(canonical(&folder).cannot("find the worktree")?)
}

struct Session<'a> {
    program: &'a Path,
    project: &'a str,
    /// `None` for the project's default.
    slot: Option<String>,
    in_worktree: bool,
    name: String,
    target: String,
}

impl<'a> Session<'a> {
    fn new(program: &'a Path, project: &'a str, slot: Option<String>, in_worktree: bool) -> Self {
        let folder = Path::new(project)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let words = format!(
            "{folder}{}",
            slot.as_ref()
                .map(|slot| format!("-{slot}"))
                .unwrap_or_default()
        );
        let readable = words.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!(
            "kah-{}-{}",
            readable.trim_matches('-'),
            &sha256_hex(format!("{project}\n{words}"))[..4]
        );
        Self {
            program,
            project,
            slot,
            in_worktree,
            target: format!("={name}:"),
            name,
        }
    }

    fn tmux(&self, words: &[impl Into<OsString> + Clone]) -> Result<()> {
        // A word that ends in `;` would end the command.
        let literal = |word: OsString| match word.to_str().and_then(|word| word.strip_suffix(';')) {
            Some(rest) => format!("{rest}\\;").into(),
            None => word,
        };
        let words = words.iter().map(|word| literal(word.clone().into()));
        let output = Command::new(self.program)
            .args(words)
            .env_remove("BRIDGE_SLOT")
            .output()
            .cannot("run tmux")?;
        if output.status.success() {
            return Ok(());
        }
        let message = format!("tmux: {}", String::from_utf8_lossy(&output.stderr).trim());
        Err(Refusal::new(
            Code::Io,
            message,
            "kah needs tmux 3.2 or later.",
        ))
    }

    /// The user's pane comes first, so that the session outlives an agent that exits at once.
    fn open(&self, claude: &Path, codex: &Path, policy: &Policy) -> Result<()> {
        let passed_on = PASSED_ON
            .iter()
            .filter(|name| !self.in_worktree || !name.starts_with("BRIDGE"));
        let passed_on =
            passed_on.filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
        let variables = passed_on.chain([format!(
            "BRIDGE_SLOT={}",
            self.slot.as_deref().unwrap_or_default()
        )]);
        let mut place = vec!["-c".to_owned(), self.project.replace('#', "##")];
        place.extend(variables.flat_map(|variable| ["-e".into(), variable]));
        let run = |command: &[&str], program: Vec<String>| {
            self.tmux(
                &command
                    .iter()
                    .map(|&word| word.into())
                    .chain(place.clone())
                    .chain(program)
                    .collect::<Vec<_>>(),
            )
        };
        // tmux gives a single word to a shell, and runs several as they are.
        let start = |program: &Path, option: Option<String>| -> Vec<String> {
            let launcher = if cfg!(windows) {
                &["cmd", "/d", "/c"][..]
            } else {
                &["env"]
            };
            launcher
                .iter()
                .map(|&word| word.into())
                .chain([program.display().to_string()])
                .chain(option)
                .collect()
        };
        run(
            &[
                "new-session",
                "-d",
                "-s",
                &self.name,
                "-x",
                "200",
                "-y",
                "50",
            ],
            Vec::new(),
        )?;
        // An agent that fails leaves its last words on screen.
        let _ = self.tmux(&[
            "set-option",
            "-w",
            "-t",
            &self.target,
            "remain-on-exit",
            "failed",
        ]);
        let model = policy
            .designer_model
            .as_ref()
            .map(|model| format!("--model={model}"));
        run(
            &["split-window", "-t", &self.target, "-v", "-b", "-l", "70%"],
            start(claude, model),
        )?;
        // Under Codex's shared server the slot would be the first window's.
        run(
            &["split-window", "-t", &self.target, "-h"],
            start(codex, self.slot.as_ref().map(|_| "--no-daemon".into())),
        )?;
        self.tmux(&["select-pane", "-t", &self.target, "-D"])
    }
}
