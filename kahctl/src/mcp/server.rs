//! The MCP methods.

use std::sync::{Arc, OnceLock};

use kah_proto::text::excerpt;
use kah_proto::{Agent, Refusal};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
    ContentBlock, DiscoverRequestMethod, DiscoverResult, Implementation, InitializeRequestParams,
    InitializeResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::handouts::Handouts;
use super::link::Link;
use super::sampling::Sampler;
use super::tools;
use crate::project::Hints;

/// With its hint and its list of paths, a refusal then stays within one result.
const REFUSAL_MESSAGE_BYTES: usize = 8000;

/// The MCP server that one agent's client talks to.
pub struct Shim {
    pub agent: Agent,
    pub hints: Hints,
    pub link: Link,
    pub handouts: Arc<Handouts>,
    /// Why this session gives no background replies at all.
    pub never_replies: OnceLock<&'static str>,
}

impl ServerHandler for Shim {
    fn get_info(&self) -> ServerConfig {
        let instructions = match self.hints.project() {
            Ok(_) => tools::instructions(self.agent),
            Err(_) => {
                "This folder is not set up for kah. `health_check` says how to set it up.".into()
            }
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("kah", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    /// If this were accepted, Codex would share one shim between windows and with subagents.
    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        Err(ErrorData::method_not_found::<DiscoverRequestMethod>())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let sampler = Sampler::new(self.agent, &request.capabilities, &context.peer);
        if let Err(why) = sampler {
            let _ = self.never_replies.set(why);
        }
        let sampler = sampler.ok();
        self.link
            .introduce(request.client_info.name.clone(), sampler);
        self.negotiate_initialize(&request)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = if self.hints.project().is_ok() {
            tools::all(self.agent)
        } else {
            vec![tools::health_check()]
        };
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let result = tokio::select! {
            biased;
            // rmcp sends nothing for a cancelled call.
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            result = self.call(&request.name, arguments, &context) => result,
        };
        let result = match result {
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json)]),
            Err(refusal) => refused(refusal),
        };
        Ok(result.into())
    }

    async fn on_cancelled(
        &self,
        notification: CancelledNotificationParam,
        _: NotificationContext<RoleServer>,
    ) {
        if let Some(call) = &notification.request_id {
            self.handouts.cancelled(call);
        }
    }
}

/// A refusal as a tool's result, with its message on one line and within the size limit.
fn refused(mut refusal: Refusal) -> CallToolResult {
    let message = refusal.message.replace(char::is_control, " ");
    refusal.message = excerpt(&message, REFUSAL_MESSAGE_BYTES).into();
    let json = serde_json::json!(refusal).to_string();
    CallToolResult::error(vec![ContentBlock::text(json)])
}
