//! Parsing a line from the client. A request that cannot be understood still gets an answer, or its client would hang.

use kah_proto::limits::FRAME_BYTES;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, GetExtensions, JsonRpcMessage, RequestId,
};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::value::RawValue;

/// JSON escapes can make a call that is within its limits longer than its frame.
pub const LONGEST_LINE: usize = 2 * FRAME_BYTES;

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

/// The error is the response to write, if the line deserves one.
pub fn parse(
    line: &[u8],
) -> Result<RxJsonRpcMessage<RoleServer>, Option<Box<TxJsonRpcMessage<RoleServer>>>> {
    let complaint = |error, id| Some(Box::new(JsonRpcMessage::error(error, id)));
    if line.len() > LONGEST_LINE {
        return Err(complaint(
            ErrorData::invalid_request("too_large: the call is over 128 MiB", None),
            None,
        ));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let Envelope { id, method, params } = match serde_json::from_slice(line) {
        Ok(envelope) => envelope,
        Err(_) if line.trim_ascii().is_empty() => return Err(None),
        Err(error) => {
            return Err(complaint(
                ErrorData::parse_error(error.to_string(), None),
                None,
            ));
        }
    };
    let parsed = match (method, params, &id) {
        // rmcp's own parser would copy the arguments once for each kind of request that it tries.
        (Some("tools/call"), Some(params), Some(id)) => {
            serde_json::from_str(params.get()).map(|params| tool_call(params, id))
        }
        _ => serde_json::from_slice(line),
    };
    parsed.map_err(|error| {
        let error = ErrorData::invalid_params(format!("invalid_input: {error}"), None);
        id.filter(|_| method.is_some())
            .and_then(|id| complaint(error, Some(id)))
    })
}

fn tool_call(mut params: CallToolRequestParams, id: &RequestId) -> RxJsonRpcMessage<RoleServer> {
    let meta = params.meta.take();
    let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    meta.map(|meta| request.extensions_mut().insert(meta));
    JsonRpcMessage::request(request, id.clone())
}
