//! The stdio MCP shim. It holds no state that matters: each tool call becomes one request to the daemon.

mod calls;
mod handouts;
mod incoming;
mod link;
mod sampling;
mod server;
mod stdio;
mod tools;
mod transport;
mod wake;

use std::sync::Arc;

use kah_proto::home::Home;
use kah_proto::{Agent, IoContext, Result};
use rmcp::ServiceExt;

use crate::project::Hints;

/// Returns when the client has gone.
pub fn run(agent: Agent, slot: Option<String>) -> Result<()> {
    let mut hints = Hints::from_env();
    hints.slot = slot.or(hints.slot);
    let home = Home::from_env()?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .cannot("start the runtime")?;
    runtime.block_on(async {
        let link = link::Link::spawn(home, agent, hints.clone());
        let handouts = Arc::new(handouts::Handouts::new(link.clone()));
        let (transport, client_gone) = transport::Transport::new(handouts.clone());
        let shim = server::Shim {
            agent,
            hints,
            link: link.clone(),
            handouts,
            client: Default::default(),
        };
        let serving = async {
            if let Ok(service) = shim.serve(transport).await {
                let _ = service.waiting().await;
            }
        };
        // rmcp would wait five seconds for calls whose client will never read them.
        tokio::select! {
            () = serving => {}
            _ = client_gone => {}
        }
        link.flush().await;
    });
    runtime.shutdown_background();
    Ok(())
}
