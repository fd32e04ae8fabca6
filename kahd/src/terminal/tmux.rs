//! The commands for tmux, and for psmux, which takes the same ones on Windows.

use kah_proto::Pane;
use tokio::process::Command;

use super::program;
use super::screen::Screen;

const FACTS: &str = "#{pane_pid}|#{pane_in_mode}|#{pane_synchronized}|#{cursor_x}|#{cursor_y}|#{session_name}|#{pane_title}";

#[derive(Clone, Copy, PartialEq)]
enum Flavour {
    Tmux,
    Psmux,
}

pub struct Multiplexer<'a> {
    pane: &'a Pane,
    flavour: Flavour,
    target: String,
}

pub struct Look {
    pub pane_pid: u32,
    pub in_copy_mode: bool,
    /// Keys would go to the window's other panes too.
    pub synchronized: bool,
    pub screen: Screen,
}

impl<'a> Multiplexer<'a> {
    pub fn of(pane: &'a Pane) -> Self {
        Self {
            pane,
            flavour: if cfg!(windows) {
                Flavour::Psmux
            } else {
                Flavour::Tmux
            },
            target: pane.id.clone(),
        }
    }

    fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.pane.program);
        match self.flavour {
            // `TMUX` is the socket's path and two numbers. `-u` keeps text whole under the daemon's bare locale.
            Flavour::Tmux => command.args([
                "-u",
                "-S",
                self.pane.server.rsplitn(3, ',').last().unwrap_or_default(),
            ]),
            // The path is no socket here. psmux finds its server through the variable itself.
            Flavour::Psmux => command.env("TMUX", &self.pane.server),
        };
        command.arg(name);
        if name != "set-buffer" {
            command.args(["-t", &self.target]);
        }
        command.args(arguments);
        command
    }

    async fn run(&self, name: &str, arguments: &[&str]) -> Result<String, String> {
        program::output(&mut self.command(name, arguments)).await
    }

    pub async fn look(&mut self) -> Result<Look, String> {
        let facts = self.run("display-message", &["-p", FACTS]).await?;
        let mut look = self
            .read_facts(&facts)
            .ok_or_else(|| format!("pane {} is gone", self.pane.id))?;
        look.screen
            .read(&self.run("capture-pane", &["-p", "-e"]).await?);
        Ok(look)
    }

    fn read_facts(&mut self, facts: &str) -> Option<Look> {
        let [pid, mode, synchronized, x, y, session, title] =
            facts.trim_end().splitn(7, '|').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // psmux repeats pane ids across sessions.
        if self.flavour == Flavour::Psmux {
            self.target = format!("{session}:.{}", self.pane.id);
        }
        let screen = Screen::new(title, x.parse().ok()?, y.parse().ok()?);
        Some(Look {
            pane_pid: pid.parse().ok()?,
            in_copy_mode: mode != "0",
            synchronized: synchronized == "1",
            screen,
        })
    }

    /// A bracketed paste, which a dialog ignores where it would act on typed letters.
    pub async fn paste(&self, text: &str) -> Result<(), String> {
        let buffer = format!("kah-{}", self.pane.window.pid);
        self.run("set-buffer", &["-b", &buffer, text]).await?;
        self.run("paste-buffer", &["-p", "-d", "-b", &buffer])
            .await
            .map(drop)
    }

    pub async fn press_enter(&self) -> Result<(), String> {
        self.run("send-keys", &["Enter"]).await.map(drop)
    }

    /// Shows `text` on the status line.
    pub async fn announce(&self, text: &str) -> Result<(), String> {
        // tmux would expand formats, which can run commands, and times.
        let literal = text.replace('#', "##").replace('%', "%%");
        self.run("display-message", &["-d", "15000", &literal])
            .await
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pane(server: &str) -> Pane {
        Pane {
            program: "mux".into(),
            server: server.into(),
            id: "%3".into(),
            window: Default::default(),
        }
    }

    fn words(command: &Command) -> Vec<&str> {
        command
            .as_std()
            .get_args()
            .map(|word| word.to_str().unwrap())
            .collect()
    }

    #[test]
    fn tmux_is_addressed_by_its_socket() {
        let pane = pane("/tmp/a,b/default,41,0");
        let tmux = Multiplexer {
            flavour: Flavour::Tmux,
            ..Multiplexer::of(&pane)
        };
        assert_eq!(
            words(&tmux.command("send-keys", &["Enter"])),
            [
                "-u",
                "-S",
                "/tmp/a,b/default",
                "send-keys",
                "-t",
                "%3",
                "Enter"
            ]
        );
    }

    #[test]
    fn psmux_is_addressed_by_its_variable_and_session() {
        let pane = pane("/tmp/psmux-7/default,5123,0");
        let mut psmux = Multiplexer {
            flavour: Flavour::Psmux,
            ..Multiplexer::of(&pane)
        };
        assert_eq!(
            psmux.read_facts("88|0||2|9|work|a|b\r\n").unwrap().pane_pid,
            88
        );
        let command = psmux.command("send-keys", &["Enter"]);
        assert_eq!(words(&command), ["send-keys", "-t", "work:.%3", "Enter"]);
        assert_eq!(
            command.as_std().get_envs().next().unwrap().1.unwrap(),
            pane.server.as_str()
        );
    }
}
