//! The choice between JSON and text for people.

use std::io::Write;
use std::process::ExitCode;

use kah_proto::{Refusal, Result};
use serde::Serialize;

use super::{Text, finish_write, json_text, page};

/// How a command reports, as chosen with `--json`.
#[derive(Clone, Copy)]
pub struct Format {
    pub json: bool,
}

impl Format {
    /// Like `print`, for a command that has succeeded with that.
    pub fn report<T: Serialize>(
        self,
        value: &T,
        for_people: impl FnOnce(&T, &mut Text),
    ) -> Result<ExitCode> {
        self.print(value, for_people);
        Ok(ExitCode::SUCCESS)
    }

    /// Prints `value` as JSON, or as `for_people` lays it out.
    pub fn print<T: Serialize>(self, value: &T, for_people: impl FnOnce(&T, &mut Text)) {
        if self.json {
            let json = json_text(value, true) + "\n";
            finish_write(std::io::stdout().lock(), json.as_bytes());
        } else {
            let mut text = Text::default();
            for_people(value, &mut text);
            text.print_if_read();
        }
    }

    /// Like `report`, but a long text goes through the pager.
    pub fn page<T: Serialize>(
        self,
        value: &T,
        for_people: impl FnOnce(&T, &mut Text),
    ) -> Result<ExitCode> {
        if self.json {
            return self.report(value, for_people);
        }
        let mut text = Text::default();
        for_people(value, &mut text);
        page(&text);
        Ok(ExitCode::SUCCESS)
    }

    /// Prints what people read before the report. With JSON it prints nothing,
    /// because the report must be all of the output.
    pub fn show(self, text: &Text) {
        if !self.json {
            text.print_if_read();
        }
    }

    /// The one place that prints a refusal and picks its exit code.
    pub fn refuse(self, refusal: &Refusal) -> ExitCode {
        let mut text = Text::default();
        if self.json {
            text.line(json_text(refusal, true));
        } else {
            text.refusal(refusal);
        }
        let _ = anstream::stderr().write_all(text.with_styles().as_bytes());
        ExitCode::FAILURE
    }
}
