//! The local page. It sends the same requests as the command line, so every gate holds.

mod access;
mod api;
mod assets;
mod comments;
mod live;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use kah_proto::home::Home;
use kah_proto::{IoContext, Result};

pub struct Site {
    pub access: access::Access,
    comments: comments::Drafts,
    live: live::Live,
}

impl Site {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<(Arc<Self>, TcpListener)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            kah_proto::Refusal::invalid(
                format!("Cannot listen on port {port}: {error}."),
                "Choose another `--port`, or leave it out.",
            )
        })?;
        let access = access::Access::new(listener.local_addr().cannot("find the port")?.port());
        Ok((
            Arc::new(Self {
                access,
                comments: comments::Drafts::new(&Home::from_env()?),
                live: live::Live::default(),
            }),
            listener,
        ))
    }

    pub fn serve(self: Arc<Self>, listener: TcpListener) -> Result<()> {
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
            .route("/comments", post(api::comment))
            .route("/decide", post(api::decide))
            .layer(middleware::from_fn_with_state(
                self.clone(),
                access::require_credential,
            ));
        let routes = Router::new()
            .nest("/api", private)
            .route("/session", post(access::trade_token))
            .fallback(get(assets::serve))
            .layer(middleware::from_fn_with_state(self.clone(), access::guard))
            .with_state(self);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .cannot("start the runtime")?;
        let serving = async {
            listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        };
        runtime.block_on(serving).cannot("serve the page")
    }
}
