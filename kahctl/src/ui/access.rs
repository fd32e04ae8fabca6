//! Who may use the page.
//!
//! A link's token works once. The page trades it for a credential, which it keeps
//! in its own origin's storage: a cookie would go to every other port on 127.0.0.1 too.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Json, Response};
use kah_proto::{Code, Refusal, sha256_hex};

use super::Site;

/// Every response has these. They keep the page from loading or running anything foreign.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Access {
    port: u16,
    /// The hash of the newest link's token, until it is used. Secrets are compared
    /// by their hashes, so that the time of a comparison tells nothing about them.
    token: Mutex<Option<String>>,
    credential: String,
}

fn random_secret() -> String {
    sha256_hex(rand::random::<[u8; 32]>())
}

impl Access {
    pub fn new(port: u16) -> Self {
        Self {
            port,
            token: Mutex::new(None),
            credential: random_secret(),
        }
    }

    /// Any earlier link stops working. The token is in the fragment, which a browser sends nowhere.
    pub fn new_link(&self) -> String {
        let token = &random_secret()[..32];
        *self.token() = Some(sha256_hex(token));
        format!("http://127.0.0.1:{}/#token={token}", self.port)
    }

    fn token(&self) -> MutexGuard<'_, Option<String>> {
        self.token.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `given` is the newest link's token, which then stops working.
    fn use_token(&self, given: &str) -> bool {
        let given = sha256_hex(given);
        self.token().take_if(|hash| *hash == given).is_some()
    }

    /// Whether the request is addressed to this server, and was not sent by another site.
    fn is_own_request(&self, headers: &HeaderMap) -> bool {
        let Some(host) = headers.get(header::HOST) else {
            return false;
        };
        for name in ["127.0.0.1", "localhost"] {
            let own_host = format!("{name}:{}", self.port);
            if *host == own_host {
                let own_origin = format!("http://{own_host}");
                let origin = headers.get(header::ORIGIN);
                return origin.is_none_or(|origin| *origin == own_origin);
            }
        }
        false
    }

    fn has_credential(&self, headers: &HeaderMap) -> bool {
        let Some(value) = headers.get(header::AUTHORIZATION) else {
            return false;
        };
        let Some(given) = value.as_bytes().strip_prefix(b"Bearer ") else {
            return false;
        };
        sha256_hex(given) == sha256_hex(&self.credential)
    }
}

fn refuse(status: StatusCode, message: &str) -> Response {
    let hint = "Press Enter where `kahctl ui` runs, and open the new link.";
    (status, Json(Refusal::new(Code::UserOnly, message, hint))).into_response()
}

/// Keeps out other sites, and names that have been pointed at 127.0.0.1.
pub async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = if site.access.is_own_request(request.headers()) {
        next.run(request).await
    } else {
        refuse(
            StatusCode::FORBIDDEN,
            "This request has a foreign Host or Origin.",
        )
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn require_credential(
    State(site): State<Arc<Site>>,
    request: Request,
    next: Next,
) -> Response {
    if !site.access.has_credential(request.headers()) {
        let message = "This page needs the link that `kahctl ui` printed.";
        return refuse(StatusCode::UNAUTHORIZED, message);
    }
    next.run(request).await
}

/// Gives the credential for a link's token.
pub async fn trade_token(State(site): State<Arc<Site>>, token: String) -> Response {
    if !site.access.use_token(&token) {
        let message = "This link has been used, or is not the newest.";
        return refuse(StatusCode::UNAUTHORIZED, message);
    }
    let reply = serde_json::json!({"credential": site.access.credential});
    Json(reply).into_response()
}
