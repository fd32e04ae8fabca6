//! Where Claude Code keeps its files.

use std::path::PathBuf;

use kah_proto::Result;
use kah_proto::client_files::ClientFiles;
use kah_proto::home::{path_from_env, user_home};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// The project's MCP servers.
pub const SERVERS: &str = ".mcp.json";
/// The project's settings for everyone, which are usually committed.
pub const SHARED_SETTINGS: &str = ".claude/settings.json";
/// The project's settings for this user alone.
pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// The empty files that Claude's sandbox makes for as long as a command runs.
const PLACEHOLDERS: [&str; 22] = [
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/launch.json",
    ".claude/loop.md",
    ".claude/output-styles",
    ".claude/routines",
    ".claude/scheduled_tasks.json",
    ".claude/settings.json",
    ".claude/skills",
    ".claude/workflows",
];

/// What Claude writes into a project by itself.
pub fn in_project() -> ClientFiles {
    ClientFiles {
        // Claude rewrites this whenever the user allows a tool.
        rewritten: vec![LOCAL_SETTINGS.into()],
        placeholders: PLACEHOLDERS.map(String::from).into(),
    }
}

pub fn user_folder() -> Result<PathBuf> {
    match path_from_env(FOLDER_VARIABLE) {
        Some(folder) => Ok(folder),
        None => Ok(user_home()?.join(".claude")),
    }
}

/// The user's settings for all projects.
pub fn user_settings() -> Result<PathBuf> {
    Ok(user_folder()?.join("settings.json"))
}

/// The folder in which the session began. Claude gives it to hooks and to the status line.
pub fn project_folder() -> Option<PathBuf> {
    path_from_env("CLAUDE_PROJECT_DIR")
}
