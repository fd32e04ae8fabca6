//! From a tool's arguments to a request, and from the reply to the tool's result.

use std::path::Path;

use kah_proto::limits::{self, WAIT_MS};
use kah_proto::text::excerpt;
use kah_proto::{
    Action, Delivery, Draft, Health, Message, Party, Question, Refusal, Request, Result, Seen,
    Selector, Sent, Step, TaskReply,
};
use rmcp::RoleServer;
use rmcp::model::{JsonObject, RequestId};
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::server::Shim;
use crate::clients;

const DEFAULT_BATCH: u64 = 200;
const DEFAULT_WAIT_MS: u64 = 30_000;

/// The arguments of `send_message`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Send {
    to: Option<String>,
    text: String,
    attachments: Option<Vec<String>>,
}

/// The arguments of `check_messages` and `wait_for_messages`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Receive {
    max_messages: Option<std::num::NonZeroU64>,
    timeout_ms: Option<u64>,
}

/// The result of those two tools.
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
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Result<String> {
        if tool != "health_check" {
            self.check_name()?;
        }
        let meta = clients::call_meta(&context.meta);
        if let Some(meta) = &meta {
            let thread = meta.thread.map(String::from);
            self.link.identify(thread, meta.from_subagent);
        }
        match tool {
            "send_message" => self.send(parse(arguments)?).await,
            "check_messages" => self.receive(parse(arguments)?, 0, &context.id).await,
            "wait_for_messages" => self.receive(parse(arguments)?, WAIT_MS, &context.id).await,
            "reset_session" => self.reset(arguments).await,
            "join_slot" => self.join_slot(arguments).await,
            "health_check" => self.health().await,
            _ => {
                let model = meta.and_then(|meta| meta.model);
                self.task_tool(tool, arguments, model).await
            }
        }
    }

    async fn send(&self, arguments: Send) -> Result<String> {
        limits::check_text("text", &arguments.text)?;
        let mut attachments = Vec::new();
        for path in arguments.attachments.unwrap_or_default() {
            attachments.push(self.locate(path));
        }
        let ignore_file = if attachments.is_empty() {
            None
        } else {
            crate::git::ignore_file(".".as_ref())
        };
        let request = Request::Send {
            to: recipient(arguments.to)?,
            text: arguments.text,
            attachments,
            ignore_file,
        };
        let sent: Sent = self.link.call(request).await?;
        to_text(&sent)
    }

    async fn receive(
        &self,
        arguments: Receive,
        longest_wait_ms: u64,
        call: &RequestId,
    ) -> Result<String> {
        let max_messages = arguments.max_messages.map_or(DEFAULT_BATCH, u64::from);
        let wait_ms = arguments.timeout_ms.unwrap_or(DEFAULT_WAIT_MS);
        let request = Request::Receive {
            max_messages: max_messages.try_into().unwrap_or(u32::MAX),
            wait_ms: wait_ms.min(longest_wait_ms),
        };
        let delivery: Delivery = self.link.call(request).await?;
        if let Some(receipt) = delivery.receipt {
            self.handouts.expect(call.clone(), receipt);
        }
        let messages = &delivery.messages;
        let attachments = messages.iter().flat_map(|message| &message.attachments);
        let paths: Vec<_> = attachments.map(|file| file.path.as_str()).collect();
        to_text(&Received {
            has_new: !messages.is_empty(),
            messages,
            returned_messages: messages.len(),
            has_more: delivery.has_more,
            has_required_attachments: !paths.is_empty(),
            required_attachment_paths: paths,
        })
    }

    async fn reset(&self, mut arguments: JsonObject) -> Result<String> {
        let confirmed: bool = take(&mut arguments, "confirm")?;
        if !confirmed {
            return Err(Refusal::invalid(
                "Nothing was reset.",
                "Pass `confirm: true` to reset the conversation.",
            ));
        }
        self.link.call::<()>(Request::Reset).await?;
        to_text(&json!({"reset": true}))
    }

    async fn join_slot(&self, mut arguments: JsonObject) -> Result<String> {
        let name: String = take(&mut arguments, "slot")?;
        let slot = limits::slot_name(&name)?;
        let health: Health = self.link.call(Request::JoinSlot { slot }).await?;
        to_text(&health)
    }

    /// A refusal is a result here, because this tool is how an agent learns what is wrong.
    async fn health(&self) -> Result<String> {
        let health = match self.check_name() {
            Ok(()) => self.link.call::<Health>(Request::Health).await,
            Err(refusal) => Err(refusal),
        };
        let (mut report, paused) = match health {
            Ok(health) => (json!(health), health.replies_paused),
            Err(refusal) => (json!(refusal), Some(refusal.message)),
        };
        let is_ok = report["code"].is_null() && report["problems"].is_null();
        let why_no_replies = self.never_replies().or(paused.as_deref());
        report["ok"] = is_ok.into();
        report["auto_reply_enabled"] = why_no_replies.is_none().into();
        report["auto_reply_disabled_reason"] = why_no_replies.into();
        to_text(&report)
    }

    /// Reads the task, or takes a step in it. `model` is the one that the client says made the call.
    async fn task_tool(
        &self,
        tool: &str,
        mut arguments: JsonObject,
        model: Option<&str>,
    ) -> Result<String> {
        let id: Option<String> = take(&mut arguments, "task_id")?;
        let task = Selector {
            id: id.filter(|id| !id.is_empty()),
            slot: None,
        };
        let request = match tool {
            "get_active_task" => Request::Task(task),
            _ => Request::Step(Step {
                task,
                action: action(tool, arguments)?,
                seen: Seen::default(),
                model: model.map(|model| excerpt(model, 100).into_owned()),
            }),
        };
        let reply: TaskReply = self.link.call(request).await?;
        to_text(&reply)
    }

    /// A relative path is from the project's root, unless only the session's own folder has it.
    fn locate(&self, path: String) -> String {
        if let Ok(root) = self.hints.project()
            && Path::new(&root).join(&path).exists()
        {
            return path;
        }
        if let Ok(here) = std::path::absolute(&path)
            && here.exists()
            && let Some(here) = here.to_str()
        {
            return here.to_owned();
        }
        path
    }
}

/// Some models fill in every argument, so an empty name counts as none.
fn recipient(name: Option<String>) -> Result<Option<Party>> {
    let name = name.unwrap_or_default();
    if name.is_empty() {
        return Ok(None);
    }
    match name.parse() {
        Ok(Party::Harness) => Err(bad_argument("to: it must be an agent or `user`")),
        Ok(party) => Ok(Some(party)),
        Err(cause) => Err(bad_argument(format_args!("to: {cause}"))),
    }
}

/// Any agent may ask for any step. The daemon knows whose step it is.
fn action(tool: &str, mut arguments: JsonObject) -> Result<Action> {
    Ok(match tool {
        "begin_design" => Action::BeginDesign,
        "submit_design" => Action::SubmitDesign(draft(arguments)?.into()),
        "submit_design_review" => Action::SubmitDesignReview(parse(arguments)?),
        "start_implementation" => Action::StartImplementation,
        "request_design_change" => Action::RequestDesignChange {
            reason: take(&mut arguments, "reason")?,
        },
        "report_implementation" => Action::ReportImplementation {
            report: take(&mut arguments, "report")?,
        },
        "submit_validation" => Action::SubmitValidation(parse(arguments)?),
        "ask_user" => Action::AskUser(Question {
            question: take(&mut arguments, "question")?,
            options: take::<Option<_>>(&mut arguments, "options")?.unwrap_or_default(),
        }),
        _ => {
            return Err(Refusal::invalid(
                format!("There is no tool `{}`.", excerpt(tool, 100)),
                "Use a listed tool.",
            ));
        }
    })
}

/// One bad argument must not cost the whole design. So the daemon gets the others to keep, and refuses the call.
fn draft(mut arguments: JsonObject) -> Result<Draft> {
    let mut faults = Vec::new();
    arguments.retain(|name, value| {
        let alone = json!({name: value});
        let Err(cause) = serde_path_to_error::deserialize::<_, Draft>(alone) else {
            return true;
        };
        let name = excerpt(name, 40);
        faults.push(format!("`{name}` is dropped as a bad argument ({cause})"));
        false
    });
    Ok(Draft {
        faults,
        ..parse(arguments)?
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

/// Takes one argument out, and leaves the others.
fn take<T: DeserializeOwned>(arguments: &mut JsonObject, name: &str) -> Result<T> {
    let value = arguments.remove(name).unwrap_or_default();
    let absent = value.is_null();
    match T::deserialize(value) {
        Ok(value) => Ok(value),
        Err(_) if absent => Err(bad_argument(format_args!("missing field `{name}`"))),
        Err(error) => Err(bad_argument(format_args!("{name}: {error}"))),
    }
}

fn to_text(result: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(result).expect("results have only string keys"))
}
