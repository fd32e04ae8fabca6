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
use crate::clients::{self, Quirks};
use crate::project::Hints;

/// With its hint and its list of paths, a refusal then stays within one result.
const REFUSAL_MESSAGE_BYTES: usize = 8000;

/// The MCP server that one agent's client talks to.
pub struct Shim {
    pub agent: Agent,
    pub hints: Hints,
    pub link: Link,
    pub handouts: Arc<Handouts>,
    /// Set when the client introduces itself.
    pub client: OnceLock<Introduction>,
}

/// What follows from the name and the capabilities that the client gave.
pub struct Introduction {
    quirks: Quirks,
    /// Why this session gives no background replies at all.
    never_replies: Option<&'static str>,
    /// Why this shim does not join.
    wrong_name: Option<Refusal>,
}

impl Shim {
    pub fn quirks(&self) -> Quirks {
        self.client
            .get()
            .map_or(Quirks::NONE, |client| client.quirks)
    }

    pub fn never_replies(&self) -> Option<&'static str> {
        self.client.get()?.never_replies
    }

    /// Fails in a shim that was started from another client's entry. Such a shim never talks to the daemon.
    pub fn check_name(&self) -> Result<(), Refusal> {
        match self
            .client
            .get()
            .and_then(|client| client.wrong_name.clone())
        {
            Some(refusal) => Err(refusal),
            None => Ok(()),
        }
    }

    /// Whether there is more to offer than `health_check`.
    fn can_join(&self) -> bool {
        self.check_name().is_ok() && self.hints.project().is_ok()
    }
}

impl ServerHandler for Shim {
    fn get_info(&self) -> ServerConfig {
        let instructions = if self.can_join() {
            tools::instructions(self.agent)
        } else {
            "kah is not set up for this client in this folder. `health_check` says how to set it up.".into()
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
        let name = &request.client_info.name;
        let quirks = clients::quirks(name);
        let sampler = Sampler::new(self.agent, &request.capabilities, quirks, &context.peer);
        let _ = self.client.set(Introduction {
            quirks,
            never_replies: sampler.as_ref().err().copied(),
            wrong_name: clients::check_name(name, self.agent).err(),
        });
        if self.check_name().is_ok() {
            self.link.introduce(name.clone(), sampler.ok());
        }
        let mut result = self.negotiate_initialize(&request)?;
        result.capabilities.experimental = clients::experimental_capabilities(name);
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = if self.can_join() {
            tools::all()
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
        let mut arguments = request.arguments.unwrap_or_default();
        for key in self.quirks().added_arguments {
            arguments.remove(*key);
        }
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
        let Some(call) = &notification.request_id else {
            return;
        };
        if self.quirks().cancels_after_result && self.handouts.is_sent(call) {
            return;
        }
        self.handouts.cancelled(call);
    }
}

/// A refusal as a tool's result, with its message on one line and within the size limit.
fn refused(mut refusal: Refusal) -> CallToolResult {
    let message = refusal.message.replace(char::is_control, " ");
    refusal.message = excerpt(&message, REFUSAL_MESSAGE_BYTES).into();
    let json = serde_json::json!(refusal).to_string();
    CallToolResult::error(vec![ContentBlock::text(json)])
}
