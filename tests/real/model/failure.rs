//! How a provider turns a request down.

use serde_json::json;

#[derive(Clone, Copy)]
pub enum Failure {
    /// That of a subscription. The reset is in seconds since 1970.
    UsageLimit {
        resets_at: i64,
    },
    /// That of a provider's API, which says how many seconds to wait.
    RateLimit {
        retry_after: i64,
    },
    Login,
}

impl Failure {
    /// It has both Anthropic's fields and OpenAI's. Each client ignores the other's.
    pub fn response(self) -> String {
        let (status, headers, error) = match self {
            Self::UsageLimit { resets_at } => (
                "429 Too Many Requests",
                vec![
                    "anthropic-ratelimit-unified-status: rejected".into(),
                    "anthropic-ratelimit-unified-representative-claim: five_hour".into(),
                    format!("anthropic-ratelimit-unified-reset: {resets_at}"),
                    "x-codex-primary-used-percent: 100".into(),
                    "x-codex-primary-window-minutes: 300".into(),
                    format!("x-codex-primary-reset-at: {resets_at}"),
                ],
                json!({"type": "usage_limit_reached", "message": "No more.", "plan_type": "plus", "resets_at": resets_at}),
            ),
            Self::RateLimit { retry_after } => (
                "429 Too Many Requests",
                vec![format!("retry-after: {retry_after}")],
                json!({"type": "rate_limit_error", "message": "You are over your rate limit."}),
            ),
            Self::Login => (
                "401 Unauthorized",
                Vec::new(),
                json!({"type": "authentication_error", "message": "The key is not valid."}),
            ),
        };
        let body = json!({"type": "error", "error": error}).to_string();
        let mut head = vec![
            format!("HTTP/1.1 {status}"),
            "content-type: application/json".into(),
            format!("content-length: {}", body.len()),
            "connection: close".into(),
        ];
        head.extend(headers);
        format!("{}\r\n\r\n{body}", head.join("\r\n"))
    }
}
