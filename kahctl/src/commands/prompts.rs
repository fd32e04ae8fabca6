use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use kah_proto::text::{count, excerpt};
use kah_proto::{Agent, Refusal, Result};
use serde_json::json;

use super::named;
use crate::output::{CYAN, DIM, Format, Text, YELLOW, json_text, with_progress};
use crate::prompts::query::{Filter, Prompt, fold};
use crate::prompts::{History, SyncReport, export};

/// How many matches a terminal gets unasked.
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
    #[arg(long, value_parser = named::<Agent>(Agent::NAMES), ignore_case = true)]
    agent: Option<Agent>,
}

fn day(text: &str) -> Result<Date, &'static str> {
    let date = Date::strptime("%Y-%m-%d", text.trim().replace(['/', '.'], "-")).ok();
    date.filter(|date| date.year() >= 1000)
        .ok_or("it must be a day, written like 2027-01-31")
}

impl Filters {
    fn with(self, text: Option<String>) -> Result<Filter> {
        if let Some((from, to)) = self.from.zip(self.to).filter(|(from, to)| from > to) {
            return Err(Refusal::invalid(
                format!("--from {from} is after --to {to}."),
                "Swap them.",
            ));
        }
        let start_of = |day: Date| {
            TimeZone::system()
                .to_timestamp(day.into())
                .map_or(i64::MAX, |time| time.as_millisecond())
        };
        let times = self.from.map_or(i64::MIN, start_of)
            ..self
                .to
                .and_then(|to| to.tomorrow().ok())
                .map_or(i64::MAX, start_of);
        let texts = text
            .into_iter()
            .chain(self.keyword)
            .filter(|text| !text.is_empty())
            .collect();
        Ok(Filter {
            project: self.project,
            agent: self.agent,
            times,
            texts,
        })
    }
}

impl Command {
    pub fn run(self, format: Format) -> Result<ExitCode> {
        match self {
            Self::Sync => {
                let reports = sync()?.reports;
                format.report(&json!({"archives": reports}), |_, text| {
                    reports.iter().for_each(|report| describe(report, text))
                })
            }
            Self::List(filters) => list(&filters.with(None)?, format),
            Self::Search { text, .. } if text.is_empty() => Err(Refusal::invalid(
                "The text to search for is empty.",
                "Give a word.",
            )),
            Self::Search {
                text,
                limit,
                filters,
            } => search(&filters.with(Some(text))?, limit, format),
            Self::Export {
                force,
                out,
                filters,
            } => {
                let (filter, history) = (filters.with(None)?, sync()?);
                let folder = out.unwrap_or_else(|| history.folder.join("exports"));
                format.report(
                    &with_progress("Exporting", || export::export(&history, &filter, &folder, force))?,
                    |done, text| {
                        text.line(format_args!(
                            "Exported {} to {} in {}",
                            count(done.prompts, "prompt"),
                            count(done.files, "file"),
                            done.folder
                        ));
                        if done.beside_full_exports > 0 {
                            text.line(format_args!(
                                "Full exports stay as they are, so {} of these end in .filtered.md.",
                                done.beside_full_exports
                            ));
                        }
                    },
                )
            }
        }
    }
}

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
    text.field(
        report.agent.title(),
        format_args!(
            "{new}; {} in {}",
            count(report.total_prompts as usize, "prompt"),
            report.archive
        ),
    );
}

fn list(filter: &Filter, format: Format) -> Result<ExitCode> {
    let (history, zone) = (sync()?, TimeZone::system());
    let day = |milliseconds| {
        zone.to_datetime(Timestamp::from_millisecond(milliseconds).unwrap_or_default())
            .date()
            .to_string()
    };
    let summaries = history.summarise(filter)?;
    let rows = summaries.iter().map(|it| {
        let [first, last] = it.span.map(day);
        json!({"project": it.project.name, "prompts": it.prompts, "sessions": it.sessions, "first_day": first, "last_day": last, "path": it.project.path})
    });
    let (rows, total): (Vec<_>, u64) = (
        rows.collect(),
        summaries.iter().map(|summary| summary.prompts).sum(),
    );
    format.report(
        &json!({"projects": rows, "total_prompts": total}),
        |_, text| {
            let cell = |value: &serde_json::Value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), |text| text.replace('\n', " "))
            };
            let cells = rows
                .iter()
                .flat_map(|row| row.as_object())
                .map(|row| row.values().map(cell).collect());
            if total > 0 {
                text.table(
                    &["PROJECT", "PROMPTS", "SESSIONS", "FIRST", "LAST", "PATH"],
                    cells,
                );
            }
            text.line(format_args!(
                "{} in {}",
                count(total as usize, "prompt"),
                count(rows.len(), "project")
            ));
        },
    )
}

/// Prints as it reads, so that the matches never have to fit in memory.
fn search(filter: &Filter, limit: Option<usize>, format: Format) -> Result<ExitCode> {
    let (history, zone) = (sync()?, TimeZone::system());
    let hits = history.find(filter)?;
    let limit =
        limit.or((!format.json && std::io::stdout().is_terminal()).then_some(SHOWN_ON_A_TERMINAL));
    let shown = &hits[limit
        .filter(|&limit| limit > 0)
        .map_or(0, |limit| hits.len().saturating_sub(limit))..];
    let (mut text, mut separator, wanted) = (Text::default(), "", fold(&filter.texts[0]));
    if format.json {
        text.line(format_args!(
            "{{\"total_matches\": {}, \"matches\": [",
            hits.len()
        ));
    }
    history.read(shown, |prompt| {
        match format.json {
            true => {
                _ = text
                    .plain(std::mem::replace(&mut separator, ",\n"))
                    .plain(json_text(&prompt, false))
            }
            false => show_match(&prompt, &wanted, &zone, &mut text),
        }
        text.print_when_large();
        Ok(())
    })?;
    match (format.json, hits.len()) {
        (true, _) => text.line("\n]}"),
        (false, 0) => text.line("No prompt matches."),
        (false, all) if all > shown.len() => text.line(format_args!(
            "These are the newest {} of {all}. `--limit 0` shows all.",
            shown.len()
        )),
        _ => &mut text,
    }
    .print();
    Ok(ExitCode::SUCCESS)
}

/// One line: when, where, and the part of the prompt that matched.
fn show_match(prompt: &Prompt, wanted: &str, zone: &TimeZone, text: &mut Text) {
    let whole = prompt.text.trim();
    // Folding can change a text's length, so the place is found by its share of the whole.
    let place = || {
        let folded = fold(whole);
        folded.find(wanted).map_or(0, |start| {
            (start as u64 * whole.len() as u64 / folded.len() as u64) as usize
        })
    };
    let start = if whole.len() <= SHOWN_BYTES {
        0
    } else {
        whole.floor_char_boundary(place().saturating_sub(SHOWN_BYTES / 4))
    };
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
    text.styled(CYAN, &prompt.project.name)
        .plain(if start > 0 { "  …" } else { "  " });
    text.line(
        excerpt(&whole[start..], SHOWN_BYTES)
            .replace("\r\n", "\n")
            .replace('\n', " ⏎ "),
    );
}
