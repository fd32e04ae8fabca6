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

use crate::clients::Quirks;

/// The last line of a reply that ends the exchange.
const OVER: &str = "[DONE]";
const MAX_TOKENS: u32 = 4096;
/// More than this is left for the session, which can read files.
const ATTACHED_BYTES: u64 = 200_000;

/// Asks the client's model for a reply, outside the agent's own conversation.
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
        quirks: Quirks,
        peer: &Peer<RoleServer>,
    ) -> Result<Self, &'static str> {
        let disabled = std::env::var("BRIDGE_DISABLE_AUTOREPLY").unwrap_or_default();
        if matches!(disabled.to_lowercase().as_str(), "1" | "true" | "yes") {
            return Err("BRIDGE_DISABLE_AUTOREPLY is set.");
        }
        if capabilities.sampling.is_none() {
            return Err("The client offers no MCP sampling; wake-ups do this job.");
        }
        if quirks.asks_before_sampling {
            return Err("The client would ask the user before each reply.");
        }
        Ok(Self {
            peer: peer.clone(),
            agent,
        })
    }

    /// `None` if the model says that the exchange is over.
    pub async fn answer(&self, project: &Path, asked: ToAnswer) -> Result<Option<String>, String> {
        let request = self.request(project, &asked)?;
        let sampled = self.peer.create_message(request).await;
        let reply = sampled
            .map_err(|error| format!("sampling failed: {}", excerpt(&error.to_string(), 200)))?;
        if let Some(wanted) = &asked.model
            && !is_model(&reply.model, wanted)
        {
            return Err(format!(
                "a reply from {} was discarded, since the policy wants {wanted}",
                excerpt(&reply.model, 100)
            ));
        }
        let mut text = String::new();
        for block in reply.message.content.iter() {
            if let Some(block) = block.as_text() {
                text += &block.text;
            }
        }
        limits::check_text("reply", &text).map_err(|refusal| refusal.message)?;
        let text = text.trim();
        let Some(last_line) = text.lines().last() else {
            return Err("the model's reply had no text".into());
        };
        if reply.stop_reason.as_deref() == Some("maxTokens") {
            return Err("the model's reply was cut off".into());
        }
        if last_line.trim() == OVER {
            return Ok(None);
        }
        Ok(Some(text.into()))
    }

    fn request(
        &self,
        project: &Path,
        asked: &ToAnswer,
    ) -> Result<CreateMessageRequestParams, String> {
        let mut messages = Vec::new();
        for message in &asked.earlier {
            messages.push(self.as_sampled(message, ""));
        }
        let mut room = ATTACHED_BYTES;
        for message in &asked.unread {
            let attached = attached(project, message, &mut room)?;
            messages.push(self.as_sampled(message, &attached));
        }
        let mut request = CreateMessageRequestParams::new(messages, MAX_TOKENS)
            .with_system_prompt(self.instructions(asked.peer));
        if let Some(model) = &asked.model {
            let preferences = ModelPreferences::new().with_hints(vec![ModelHint::new(model)]);
            request = request.with_model_preferences(preferences);
        }
        Ok(request)
    }

    /// To the model, the agent's own messages are the assistant's, and all others are the user's.
    fn as_sampled(&self, message: &Message, attached: &str) -> SamplingMessage {
        if message.sender == self.agent.into() {
            return SamplingMessage::assistant_text(&message.content);
        }
        let text = format!("From {}:\n{}{attached}", message.sender, message.content);
        SamplingMessage::user_text(text)
    }

    fn instructions(&self, peer: Agent) -> String {
        let me = self.agent.title();
        let peer = peer.title();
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
        let Some(text) = read_plain_file(&project.join(&attachment.path), *room) else {
            return Err("an attachment is too large to sample, or not text".into());
        };
        *room -= text.len() as u64;
        all += &format!("\n\nAttached, {}:\n{text}", attachment.path);
    }
    Ok(all)
}

/// `None` unless it is a text file of at most `most_bytes`, reached through no link.
fn read_plain_file(path: &Path, most_bytes: u64) -> Option<String> {
    let real = crate::project::canonical(path).ok()?;
    if real != path || !real.is_file() {
        return None;
    }
    let file = std::fs::File::open(path).ok()?;
    let text = std::io::read_to_string(file.take(most_bytes + 1)).ok()?;
    if text.len() as u64 > most_bytes {
        return None;
    }
    Some(text)
}
