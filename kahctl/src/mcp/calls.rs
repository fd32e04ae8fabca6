//! From a tool's arguments to a request, and from the reply to the tool's result.

use std::path::Path;

use kah_proto::limits::{self, WAIT_MS};
use kah_proto::text::excerpt;
use kah_proto::{
    Action, Delivery, Health, Message, Refusal, Request, Result, Seen, Selector, Sent, Step,
    TaskReply,
};
use rmcp::RoleServer;
use rmcp::model::JsonObject;
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::server::Shim;

const DEFAULT_BATCH: u64 = 200;
const DEFAULT_WAIT_MS: u64 = 30_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Send {
    text: String,
    attachments: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Receive {
    max_messages: Option<std::num::NonZeroU64>,
    timeout_ms: Option<u64>,
}

#[derive(Serialize)]
struct Received<'a> {
    has_new: bool,
    messages: &'a [Message],
    returned_messages: usize,
    has_more: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_required_attachments: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required_attachment_paths: Vec<&'a str>,
}

impl Shim {
    /// Returns the result's JSON text.
    pub async fn call(
        &self,
        tool: &str,
        mut arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Result<String> {
        let turn = context
            .meta
            .get("x-codex-turn-metadata")
            .unwrap_or(&Value::Null);
        let thread = context
            .meta
            .get("threadId")
            .and_then(Value::as_str)
            .map(String::from);
        if thread.is_some() || !turn.is_null() {
            self.link
                .identify(thread, turn["thread_source"] == "subagent");
        }
        let link = &self.link;
        match tool {
            "send_message" => {
                let Send { text, attachments } = parse(arguments)?;
                limits::check_text("text", &text)?;
                let attachments: Vec<_> = attachments
                    .into_iter()
                    .flatten()
                    .map(|path| self.locate(path))
                    .collect();
                let ignore_file = if attachments.is_empty() {
                    None
                } else {
                    crate::git::ignore_file(".".as_ref())
                };
                to_text(
                    &link
                        .call::<Sent>(Request::Send {
                            text,
                            attachments,
                            ignore_file,
                        })
                        .await?,
                )
            }
            "check_messages" | "wait_for_messages" => {
                let Receive {
                    max_messages,
                    timeout_ms,
                } = parse(arguments)?;
                let max_messages = max_messages
                    .map_or(DEFAULT_BATCH, u64::from)
                    .try_into()
                    .unwrap_or(u32::MAX);
                let wait_ms = if tool == "check_messages" {
                    0
                } else {
                    timeout_ms.unwrap_or(DEFAULT_WAIT_MS).min(WAIT_MS)
                };
                let Delivery {
                    messages,
                    has_more,
                    receipt,
                } = link
                    .call(Request::Receive {
                        max_messages,
                        wait_ms,
                    })
                    .await?;
                receipt
                    .into_iter()
                    .for_each(|receipt| self.handouts.expect(context.id.clone(), receipt));
                let paths: Vec<_> = messages
                    .iter()
                    .flat_map(|m| &m.attachments)
                    .map(|a| a.path.as_str())
                    .collect();
                to_text(&Received {
                    has_new: !messages.is_empty(),
                    messages: &messages,
                    returned_messages: messages.len(),
                    has_more,
                    has_required_attachments: !paths.is_empty(),
                    required_attachment_paths: paths,
                })
            }
            "reset_session" => {
                if !take::<bool>(&mut arguments, "confirm")? {
                    return Err(Refusal::invalid(
                        "Nothing was reset.",
                        "Pass `confirm: true` to reset the conversation.",
                    ));
                }
                link.call::<()>(Request::Reset).await?;
                to_text(&json!({"reset": true}))
            }
            "join_slot" => {
                let slot = limits::slot_name(&take::<String>(&mut arguments, "slot")?)?;
                to_text(&link.call::<Health>(Request::JoinSlot { slot }).await?)
            }
            "health_check" => {
                let (mut report, paused) = match link.call::<Health>(Request::Health).await {
                    Ok(health) => (json!(health), health.replies_paused),
                    Err(refusal) => (json!(refusal), Some(refusal.message)),
                };
                let why_not = self.never_replies.get().copied().or(paused.as_deref());
                report["ok"] = (report["code"].is_null() && report["problems"].is_null()).into();
                report["auto_reply_enabled"] = why_not.is_none().into();
                report["auto_reply_disabled_reason"] = why_not.into();
                to_text(&report)
            }
            _ => {
                let task = Selector {
                    id: take::<Option<String>>(&mut arguments, "task_id")?
                        .filter(|id| !id.is_empty()),
                    slot: None,
                };
                let model = turn["model"]
                    .as_str()
                    .map(|model| excerpt(model, 100).into_owned());
                let request = match tool {
                    "get_active_task" => Request::Task(task),
                    _ => Request::Step(Step {
                        task,
                        action: action(tool, arguments)?,
                        seen: Seen::default(),
                        model,
                    }),
                };
                to_text(&link.call::<TaskReply>(request).await?)
            }
        }
    }

    /// A relative path is from the project's root, unless only the session's own folder has it.
    fn locate(&self, path: String) -> String {
        let in_project = self
            .hints
            .project()
            .is_ok_and(|root| Path::new(&root).join(&path).exists());
        let here = std::path::absolute(&path)
            .ok()
            .filter(|here| !in_project && here.exists());
        here.and_then(|here| here.into_os_string().into_string().ok())
            .unwrap_or(path)
    }
}

/// The other agent's tools are not listed, but are passed on: the daemon says whose they are.
fn action(tool: &str, mut arguments: JsonObject) -> Result<Action> {
    Ok(match tool {
        "begin_design" => Action::BeginDesign,
        "submit_design" => Action::SubmitDesign(parse(arguments)?),
        "submit_design_review" => Action::SubmitReview(parse(arguments)?),
        "start_implementation" => Action::StartImplementation,
        "request_design_change" => Action::RequestDesignChange {
            reason: take(&mut arguments, "reason")?,
        },
        "report_implementation" => Action::ReportImplementation {
            report: take(&mut arguments, "report")?,
        },
        "submit_validation" => Action::SubmitValidation(parse(arguments)?),
        _ => {
            return Err(Refusal::invalid(
                format!("There is no tool `{}`.", excerpt(tool, 100)),
                "Use a listed tool.",
            ));
        }
    })
}

fn bad_argument(cause: impl std::fmt::Display) -> Refusal {
    let message = format!("Bad arguments: {}.", excerpt(&cause.to_string(), 500));
    Refusal::invalid(
        message,
        "Follow the tool's input schema, and call it again.",
    )
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(bad_argument)
}

fn take<T: DeserializeOwned>(arguments: &mut JsonObject, name: &str) -> Result<T> {
    let value = arguments.remove(name).unwrap_or_default();
    let absent = value.is_null();
    T::deserialize(value).map_err(|error| match absent {
        true => bad_argument(format_args!("missing field `{name}`")),
        false => bad_argument(format_args!("{name}: {error}")),
    })
}

fn to_text(result: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(result).expect("results have only string keys"))
}
