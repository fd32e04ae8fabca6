//! The local page. It sends the same requests as the command line, so every gate holds.

mod access;
mod actions;
mod api;
mod assets;
mod comments;
mod live;
mod request;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use kah_proto::home::Home;
use kah_proto::{IoContext, Refusal, Result};

/// What all requests of the page share.
pub struct Site {
    pub access: access::Access,
    comments: comments::Drafts,
    live: live::Live,
}

impl Site {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<(Arc<Self>, TcpListener)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Refusal::invalid(
                format!("Cannot listen on port {port}: {error}."),
                "Choose another `--port`, or leave it out.",
            )
        })?;
        let address = listener.local_addr().cannot("find the port")?;
        let site = Self {
            access: access::Access::new(address.port()),
            comments: comments::Drafts::new(&Home::from_env()?),
            live: live::Live::default(),
        };
        Ok((Arc::new(site), listener))
    }

    fn routes(self: Arc<Self>) -> Router {
        let private = Router::new()
            .route("/changes", get(live::next_change))
            .route("/overview", get(api::overview))
            .route("/tasks", get(api::tasks))
            .route("/task", get(api::task))
            .route("/design", get(api::design))
            .route("/artifact", get(api::artifact))
            .route("/design-diff", get(api::design_diff))
            .route("/code", get(api::code))
            .route("/tree-changes", get(api::tree_changes))
            .route("/messages", get(api::messages))
            .route("/comments", post(actions::comment))
            .route("/decide", post(actions::decide))
            .layer(middleware::from_fn_with_state(
                self.clone(),
                access::require_credential,
            ));
        Router::new()
            .nest("/api", private)
            .route("/session", post(access::trade_token))
            .fallback(get(assets::serve))
            .layer(middleware::from_fn_with_state(self.clone(), access::guard))
            .with_state(self)
    }

    /// Runs until the process is ended.
    pub fn serve(self: Arc<Self>, listener: TcpListener) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .cannot("start the runtime")?;
        let serving = async {
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            axum::serve(listener, self.routes()).await
        };
        runtime.block_on(serving).cannot("serve the page")
    }
}
