//! Who may use the page. A link's token works once, and is traded for a credential that the page keeps in its own
//! origin's storage: a cookie would go to every other port on 127.0.0.1 too.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Json, Response};
use kah_proto::{Code, Refusal, sha256_hex};

use super::Site;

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
    /// The hash of the newest link's token, until it is used. Comparing hashes takes a time that tells nothing.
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
        *self.token.lock().unwrap_or_else(PoisonError::into_inner) = Some(sha256_hex(token));
        format!("http://127.0.0.1:{}/#token={token}", self.port)
    }
}

fn refuse(status: StatusCode, message: &str) -> Response {
    let hint = "Press Enter where `kahctl ui` runs, and open the new link.";
    (status, Json(Refusal::new(Code::UserOnly, message, hint))).into_response()
}

/// Keeps out other sites, and names that have been pointed at 127.0.0.1.
pub async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let [host, origin] = [header::HOST, header::ORIGIN].map(|name| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or("?"))
    });
    let host = host.filter(|host| {
        ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| *host == format!("{name}:{}", site.access.port))
    });
    let is_ours = host.is_some_and(|host| {
        origin.is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
    });
    let mut response = if is_ours {
        next.run(request).await
    } else {
        refuse(
            StatusCode::FORBIDDEN,
            "This request has a foreign Host or Origin.",
        )
    };
    HEADERS.iter().for_each(|(name, value)| {
        _ = response
            .headers_mut()
            .insert(*name, HeaderValue::from_static(value))
    });
    response
}

pub async fn require_credential(
    State(site): State<Arc<Site>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match given.is_some_and(|given| sha256_hex(given) == sha256_hex(&site.access.credential)) {
        true => next.run(request).await,
        false => refuse(
            StatusCode::UNAUTHORIZED,
            "This page needs the link that `kahctl ui` printed.",
        ),
    }
}

pub async fn trade_token(State(site): State<Arc<Site>>, token: String) -> Response {
    match site
        .access
        .token
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take_if(|hash| *hash == sha256_hex(token))
    {
        Some(_) => Json(serde_json::json!({"credential": site.access.credential})).into_response(),
        None => refuse(
            StatusCode::UNAUTHORIZED,
            "This link has been used, or is not the newest.",
        ),
    }
}
