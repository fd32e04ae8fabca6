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

/// The parts of a message that say what it is. The parameters are not parsed yet.
#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

type Message = RxJsonRpcMessage<RoleServer>;
/// The response to a bad line, if it deserves one.
type Complaint = Option<Box<TxJsonRpcMessage<RoleServer>>>;

fn complaint(error: ErrorData, id: Option<RequestId>) -> Complaint {
    Some(Box::new(JsonRpcMessage::error(error, id)))
}

pub fn parse(line: &[u8]) -> Result<Message, Complaint> {
    if line.len() > LONGEST_LINE {
        let error = ErrorData::invalid_request("too_large: the call is over 128 MiB", None);
        return Err(complaint(error, None));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let Envelope { id, method, params } = match serde_json::from_slice(line) {
        Ok(envelope) => envelope,
        Err(_) if line.trim_ascii().is_empty() => return Err(None),
        Err(error) => {
            let error = ErrorData::parse_error(error.to_string(), None);
            return Err(complaint(error, None));
        }
    };
    let parsed = match (method, params, &id) {
        // rmcp's own parser would copy the arguments once for each kind of request that it tries.
        (Some("tools/call"), Some(params), Some(id)) => {
            serde_json::from_str(params.get()).map(|params| tool_call(params, id))
        }
        _ => serde_json::from_slice(line),
    };
    let is_request = id.is_some() && method.is_some();
    match parsed {
        Ok(message) => Ok(message),
        Err(error) if is_request => {
            let error = ErrorData::invalid_params(format!("invalid_input: {error}"), None);
            Err(complaint(error, id))
        }
        Err(_) => Err(None),
    }
}

fn tool_call(mut params: CallToolRequestParams, id: &RequestId) -> Message {
    let meta = params.meta.take();
    let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    // This is where rmcp looks for `_meta`.
    if let Some(meta) = meta {
        request.extensions_mut().insert(meta);
    }
    JsonRpcMessage::request(request, id.clone())
}
