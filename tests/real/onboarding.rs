//! What a user has done once in each client: installed it, chosen a model and trusted the project's folder.

use kah_testkit::Sandbox;
use serde_json::json;

use crate::rig::here;

const PROCESSOR: &str = if cfg!(target_arch = "aarch64") {
    "arm64"
} else {
    "x64"
};

/// Makes every client start without a question, and use the scripted model at `url`.
pub fn onboard_all(sandbox: &mut Sandbox, url: &str) {
    claude(sandbox, url);
    codex(sandbox, url);
    gemini(sandbox, url);
    opencode(sandbox, url);
}

/// Puts a program from `node_modules` on the sandbox's `PATH`.
fn install(sandbox: &Sandbox, name: &str, program: &str) {
    let program = here(&format!("node_modules/{program}"));
    std::os::unix::fs::symlink(program, sandbox.root.join("bin").join(name)).unwrap();
}

fn claude(sandbox: &mut Sandbox, url: &str) {
    const KEY: &str = "sk-ant-made-up-key-000000000000000000000000";
    let program = format!("@anthropic-ai/claude-code-linux-{PROCESSOR}/claude");
    install(sandbox, "claude", &program);
    sandbox.set_env("ANTHROPIC_API_KEY", KEY);
    sandbox.set_env("ANTHROPIC_BASE_URL", url);
    sandbox.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let project = sandbox.project.display().to_string();
    let onboarded = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [&KEY[KEY.len() - 20..]], "rejected": []},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    sandbox.write(sandbox.home.join(".claude.json"), onboarded.to_string());
}

fn codex(sandbox: &mut Sandbox, url: &str) {
    install(sandbox, "codex", "@openai/codex/bin/codex.js");
    sandbox.set_env("MOCK_KEY", "made-up");
    let project = sandbox.project.display();
    sandbox.write(
        sandbox.home.join(".codex/config.toml"),
        format!(
            "model_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeedback.enabled = false\nfeatures.daemon_updates = false\n\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\nwire_api = 'responses'\nenv_key = 'MOCK_KEY'\n\n\
             [projects.'{project}']\ntrust_level = 'trusted'\n"
        ),
    );
}

fn gemini(sandbox: &mut Sandbox, url: &str) {
    install(sandbox, "gemini", "@google/gemini-cli/bundle/gemini.js");
    sandbox.set_env("GEMINI_API_KEY", "made-up");
    sandbox.set_env("GOOGLE_GEMINI_BASE_URL", url);
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        // Without a name, Gemini CLI first asks a model which model to use.
        "model": {"name": "gemini-2.5-pro"},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
    });
    let project = sandbox.project.display().to_string();
    let trusted = json!({project: "TRUST_FOLDER"});
    let folder = sandbox.home.join(".gemini");
    sandbox.write(folder.join("settings.json"), settings.to_string());
    sandbox.write(folder.join("trustedFolders.json"), trusted.to_string());
}

fn opencode(sandbox: &mut Sandbox, url: &str) {
    let program = format!("opencode-linux-{PROCESSOR}/bin/opencode");
    install(sandbox, "opencode", &program);
    sandbox.set_env("OPENCODE_DISABLE_MODELS_FETCH", "1");
    // Before it loads a plugin, OpenCode installs a package. Without a network it would try for over a minute.
    sandbox.set_env("npm_config_offline", "true");
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{url}/v1"), "apiKey": "made-up"},
        "models": {"scripted": {}},
    });
    let settings = json!({
        "autoupdate": false,
        "model": "scripted/scripted",
        "provider": {"scripted": provider},
    });
    sandbox.write(
        sandbox.home.join(".config/opencode/opencode.json"),
        settings.to_string(),
    );
}
