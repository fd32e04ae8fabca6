//! `kahctl prompts`: the archive of what the user has typed to the clients.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use kah_proto::text::{count, excerpt};
use kah_proto::{Agent, Refusal, Result};
use serde::Serialize;
use serde_json::json;

use crate::output::{CYAN, DIM, Format, Text, YELLOW, json_text, with_progress};
use crate::prompts::query::{Filter, Prompt};
use crate::prompts::{History, SyncReport, export, fold};

/// How many matches a terminal gets without `--limit`.
const SHOWN_ON_A_TERMINAL: usize = 50;
/// How much of a matching line is shown.
const SHOWN_BYTES: usize = 400;

#[derive(Subcommand)]
pub enum Command {
    /// Copy what is new in both clients' histories into the archive
    Sync,
    /// Sync, then count the prompts and sessions of each project
    List(Filters),
    /// Sync, then find prompts, in any letter case and pasted text included
    Search {
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Only the newest N; 0 for all [default: 50 on a terminal, else all]
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<usize>,
        #[command(flatten)]
        filters: Filters,
    },
    /// Sync, then write a Markdown file for each project and day
    Export {
        /// Also replace files that have text which kah did not write
        #[arg(long)]
        force: bool,
        /// Where to [default: exports/ in the archive's folder]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        filters: Filters,
    },
}

#[derive(Args)]
pub struct Filters {
    /// Projects whose name has this in it; with a slash, whose path has
    #[arg(long, value_name = "PART")]
    project: Option<String>,
    /// The first day, in local time
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = day)]
    from: Option<Date>,
    /// The last day
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = day)]
    to: Option<Date>,
    /// Prompts with this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    keyword: Option<String>,
    /// One client's prompts
    #[arg(long, value_name = "NAME", value_parser = known_agent)]
    agent: Option<Agent>,
}

fn known_agent(text: &str) -> Result<Agent, String> {
    let agent = text.parse()?;
    match crate::clients::of_agent(agent) {
        Some(_) => Ok(agent),
        None => Err(crate::clients::unknown(agent).message),
    }
}

fn day(text: &str) -> Result<Date, &'static str> {
    let date = Date::strptime("%Y-%m-%d", text.trim().replace(['/', '.'], "-")).ok();
    date.filter(|date| date.year() >= 1000)
        .ok_or("it must be a day, written like 2027-01-31")
}

impl Filters {
    /// `searched` is the text of a search, which goes first in the filter's texts.
    fn into_filter(self, searched: Option<String>) -> Result<Filter> {
        if let (Some(from), Some(to)) = (self.from, self.to)
            && from > to
        {
            return Err(Refusal::invalid(
                format!("--from {from} is after --to {to}."),
                "Swap them.",
            ));
        }
        let day_after = self.to.and_then(|to| to.tomorrow().ok());
        let start = self.from.map_or(i64::MIN, start_of);
        let end = day_after.map_or(i64::MAX, start_of);
        let mut texts = Vec::from_iter(searched);
        texts.extend(self.keyword);
        texts.retain(|text| !text.is_empty());
        Ok(Filter {
            project: self.project,
            agent: self.agent,
            times: start..end,
            texts,
        })
    }
}

/// When a day starts in local time, in milliseconds.
fn start_of(day: Date) -> i64 {
    match TimeZone::system().to_timestamp(day.into()) {
        Ok(time) => time.as_millisecond(),
        Err(_) => i64::MAX,
    }
}

impl Command {
    pub fn run(self, format: Format) -> Result<ExitCode> {
        match self {
            Self::Sync => {
                let reports = sync()?.reports;
                format.report(&json!({"archives": reports}), |_, text| {
                    for report in &reports {
                        describe(report, text);
                    }
                })
            }
            Self::List(filters) => list(&filters.into_filter(None)?, format),
            Self::Search { text, .. } if text.is_empty() => Err(Refusal::invalid(
                "The text to search for is empty.",
                "Give a word.",
            )),
            Self::Search {
                text,
                limit,
                filters,
            } => search(&filters.into_filter(Some(text))?, limit, format),
            Self::Export {
                force,
                out,
                filters,
            } => export(&filters.into_filter(None)?, out, force, format),
        }
    }
}

/// Brings the archive up to date, and warns of damaged lines.
fn sync() -> Result<History> {
    let history = with_progress("Syncing the archive", History::sync)?;
    for report in &history.reports {
        for (file, damage) in [
            (&report.history, report.damaged_in_history),
            (&report.archive, report.damaged_in_archive),
        ] {
            if let Some(first) = damage.first_line {
                let lines = count(damage.count as usize, "damaged line");
                let cause = "not one UTF-8 JSON object with a prompt and its time";
                Text::default()
                    .styled(YELLOW, "warning")
                    .line(format_args!(
                        ": skipped {lines} in {file}; line {first} is {cause}."
                    ))
                    .print_to_stderr();
            }
        }
    }
    Ok(history)
}

fn describe(report: &SyncReport, text: &mut Text) {
    let new = if report.history_found {
        format!("{} new", report.new_prompts)
    } else {
        format!("there is no {}", report.history)
    };
    let total = count(report.total_prompts as usize, "prompt");
    text.field(
        &report.agent.title(),
        format_args!("{new}; {total} in {}", report.archive),
    );
}

fn export(filter: &Filter, out: Option<PathBuf>, force: bool, format: Format) -> Result<ExitCode> {
    let history = sync()?;
    let folder = out.unwrap_or_else(|| history.folder.join("exports"));
    let exported = with_progress("Exporting", || {
        export::export(&history, filter, &folder, force)
    })?;
    format.report(&exported, |exported, text| {
        let prompts = count(exported.prompts, "prompt");
        let files = count(exported.files, "file");
        text.line(format_args!(
            "Exported {prompts} to {files} in {}",
            exported.folder
        ));
        if exported.beside_full_exports > 0 {
            text.line(format_args!(
                "Full exports stay as they are, so {} of these end in .filtered.md.",
                exported.beside_full_exports
            ));
        }
    })
}

/// One project in `prompts list`.
#[derive(Serialize)]
struct Row<'a> {
    project: &'a str,
    prompts: u64,
    sessions: usize,
    first_day: String,
    last_day: String,
    path: &'a str,
}

impl Row<'_> {
    const HEADINGS: [&'static str; 6] = ["PROJECT", "PROMPTS", "SESSIONS", "FIRST", "LAST", "PATH"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.project.into(),
            self.prompts.to_string(),
            self.sessions.to_string(),
            self.first_day.clone(),
            self.last_day.clone(),
            self.path.replace('\n', " "),
        ]
    }
}

fn list(filter: &Filter, format: Format) -> Result<ExitCode> {
    let history = sync()?;
    let zone = TimeZone::system();
    let day = |milliseconds| {
        let time = Timestamp::from_millisecond(milliseconds).unwrap_or_default();
        zone.to_datetime(time).date().to_string()
    };
    let mut rows = Vec::new();
    for summary in history.summarise(filter)? {
        let [first_day, last_day] = summary.span.map(day);
        rows.push(Row {
            project: &summary.project.name,
            prompts: summary.prompts,
            sessions: summary.sessions,
            first_day,
            last_day,
            path: &summary.project.path,
        });
    }
    let total: u64 = rows.iter().map(|row| row.prompts).sum();
    let report = json!({"projects": rows, "total_prompts": total});
    format.report(&report, |_, text| {
        if total > 0 {
            text.table(&Row::HEADINGS, rows.iter().map(Row::cells));
        }
        let prompts = count(total as usize, "prompt");
        let projects = count(rows.len(), "project");
        text.line(format_args!("{prompts} in {projects}"));
    })
}

/// Prints as it reads, so that the matches never have to fit in memory.
fn search(filter: &Filter, limit: Option<usize>, format: Format) -> Result<ExitCode> {
    let history = sync()?;
    let hits = history.find(filter)?;
    let total = hits.len();
    let is_for_a_person = !format.json && std::io::stdout().is_terminal();
    let most = match limit {
        None if is_for_a_person => SHOWN_ON_A_TERMINAL,
        None | Some(0) => total,
        Some(limit) => limit,
    };
    let shown = &hits[total.saturating_sub(most)..];

    let mut text = Text::default();
    if format.json {
        text.line(format_args!("{{\"total_matches\": {total}, \"matches\": ["));
        let mut separator = "";
        history.read(shown, |prompt| {
            text.plain(separator).plain(json_text(&prompt, false));
            separator = ",\n";
            text.print_when_large();
            Ok(())
        })?;
        text.line("\n]}");
    } else {
        let zone = TimeZone::system();
        let wanted = fold(&filter.texts[0]);
        history.read(shown, |prompt| {
            show_match(&prompt, &wanted, &zone, &mut text);
            text.print_when_large();
            Ok(())
        })?;
        if total == 0 {
            text.line("No prompt matches.");
        } else if total > most {
            text.line(format_args!(
                "These are the newest {most} of {total}. `--limit 0` shows all."
            ));
        }
    }
    text.print();
    Ok(ExitCode::SUCCESS)
}

/// One line: when, where, and the part of the prompt that matched.
fn show_match(prompt: &Prompt, wanted: &str, zone: &TimeZone, text: &mut Text) {
    let time = zone.to_datetime(prompt.time);
    text.styled(
        DIM,
        format_args!(
            "{} {:02}:{:02} {:<6} ",
            time.date(),
            time.hour(),
            time.minute(),
            prompt.agent
        ),
    );
    text.styled(CYAN, &prompt.project.name);
    let whole = prompt.text.trim();
    let start = start_of_shown_part(whole, wanted);
    text.plain(if start > 0 { "  …" } else { "  " });
    let part = excerpt(&whole[start..], SHOWN_BYTES);
    text.line(part.replace("\r\n", "\n").replace('\n', " ⏎ "));
}

/// A long prompt is shown from a little before the match.
fn start_of_shown_part(whole: &str, wanted: &str) -> usize {
    if whole.len() <= SHOWN_BYTES {
        return 0;
    }
    let folded = fold(whole);
    let Some(in_folded) = folded.find(wanted) else {
        return 0;
    };
    // Folding can change a text's length, so the position is scaled.
    let in_whole = (in_folded as u64 * whole.len() as u64 / folded.len() as u64) as usize;
    whole.floor_char_boundary(in_whole.saturating_sub(SHOWN_BYTES / 4))
}
