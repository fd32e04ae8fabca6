//! Background replies, through the client's MCP sampling. The daemon says when, and posts the reply.
#![expect(
    deprecated,
    reason = "MCP is retiring sampling, and the revisions that the shim speaks have it"
)]

use std::io::Read;
use std::path::Path;

use kah_proto::text::{excerpt, is_model};
use kah_proto::{Agent, Message, ToAnswer, limits};
use rmcp::model::{
    ClientCapabilities, CreateMessageRequestParams, ModelHint, ModelPreferences, SamplingMessage,
};
use rmcp::{Peer, RoleServer};

/// The last line of a reply that ends the exchange.
const OVER: &str = "[DONE]";
const MAX_TOKENS: u32 = 4096;
/// More than this is left for the session, which can read files.
const ATTACHED_BYTES: u64 = 200_000;

#[derive(Clone)]
pub struct Sampler {
    peer: Peer<RoleServer>,
    agent: Agent,
}

impl Sampler {
    /// Fails with the reason why this session gives no background replies.
    pub fn new(
        agent: Agent,
        capabilities: &ClientCapabilities,
        peer: &Peer<RoleServer>,
    ) -> Result<Self, &'static str> {
        match std::env::var("BRIDGE_DISABLE_AUTOREPLY")
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            "1" | "true" | "yes" => Err("BRIDGE_DISABLE_AUTOREPLY is set."),
            _ if capabilities.sampling.is_none() => {
                Err("The client offers no MCP sampling; wake-ups do this job.")
            }
            _ => Ok(Self {
                peer: peer.clone(),
                agent,
            }),
        }
    }

    /// `None` if the model says that the exchange is over.
    pub async fn answer(&self, project: &Path, asked: ToAnswer) -> Result<Option<String>, String> {
        let mut messages: Vec<_> = asked
            .earlier
            .iter()
            .map(|message| self.turn(message, ""))
            .collect();
        let mut room = ATTACHED_BYTES;
        for message in &asked.unread {
            messages.push(self.turn(message, &attached(project, message, &mut room)?));
        }
        let mut request = CreateMessageRequestParams::new(messages, MAX_TOKENS)
            .with_system_prompt(self.instructions());
        if let Some(model) = &asked.model {
            request = request.with_model_preferences(
                ModelPreferences::new().with_hints(vec![ModelHint::new(model)]),
            );
        }
        let sampled = self.peer.create_message(request).await;
        let reply = sampled
            .map_err(|error| format!("sampling failed: {}", excerpt(&error.to_string(), 200)))?;
        if let Some(wanted) = asked.model.filter(|wanted| !is_model(&reply.model, wanted)) {
            return Err(format!(
                "a reply from {} was discarded, since the policy wants {wanted}",
                excerpt(&reply.model, 100)
            ));
        }
        let text: String = reply
            .message
            .content
            .iter()
            .filter_map(|block| Some(block.as_text()?.text.as_str()))
            .collect();
        limits::check_text("reply", &text).map_err(|refusal| refusal.message)?;
        match text.trim() {
            "" => Err("the model's reply had no text".into()),
            _ if reply.stop_reason.as_deref() == Some("maxTokens") => {
                Err("the model's reply was cut off".into())
            }
            text if text.lines().last().is_some_and(|last| last.trim() == OVER) => Ok(None),
            text => Ok(Some(text.into())),
        }
    }

    fn turn(&self, message: &Message, attached: &str) -> SamplingMessage {
        match message.sender == self.agent.into() {
            true => SamplingMessage::assistant_text(&message.content),
            false => SamplingMessage::user_text(format!(
                "From {}:\n{}{attached}",
                message.sender, message.content
            )),
        }
    }

    fn instructions(&self) -> String {
        let (me, peer) = (self.agent.title(), self.agent.peer().title());
        format!(
            "You are {me}, answering messages in the background while your session is idle. Your reply goes to {peer}, \
             another coding agent in the same project. You have no tools here: never say that you read, ran or changed \
             anything, and say so if an answer needs that. Answer the newest messages briefly, in their language. If they \
             need no answer, as with thanks or a confirmation, the exchange is over: reply with exactly {OVER}"
        )
    }
}

/// The text of a message's attachments, taken out of `room`.
fn attached(project: &Path, message: &Message, room: &mut u64) -> Result<String, String> {
    let mut all = String::new();
    for attachment in &message.attachments {
        let (path, mut text) = (project.join(&attachment.path), String::new());
        let is_plain =
            crate::project::canonical(&path).is_ok_and(|real| real == path && real.is_file());
        let read = is_plain
            .then(|| {
                std::fs::File::open(path)?
                    .take(*room + 1)
                    .read_to_string(&mut text)
            })
            .and_then(Result::ok);
        *room = read
            .and_then(|length| room.checked_sub(length as u64))
            .ok_or("an attachment is too large to sample, or not text")?;
        all += &format!("\n\nAttached, {}:\n{text}", attachment.path);
    }
    Ok(all)
}
