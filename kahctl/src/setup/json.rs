//! Edits to JSON that keep its comments, order and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::Rewrite;

/// Comments are allowed. The library's other extensions of JSON would hide real mistakes.
fn options() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: false,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        ..ParseOptions::default()
    }
}

/// Turns a change to a file's top object into a change to its text.
pub fn rewrite<'a>(change: impl Fn(&CstObject) -> Result<(), String> + 'a) -> Rewrite<'a> {
    Box::new(move |text| {
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let document = CstRootNode::parse(text, &options()).map_err(|error| error.to_string())?;
        let object = document
            .object_value_or_create()
            .ok_or("it is not a JSON object")?;
        change(&object)?;
        Ok(document.to_string())
    })
}

/// `None` if the file is missing or does not parse.
pub fn read(path: &std::path::Path) -> Option<Value> {
    let text = std::fs::read_to_string(path).ok()?;
    CstRootNode::parse(kah_proto::text::without_bom(&text), &options())
        .ok()?
        .to_serde_value()
        .filter(Value::is_object)
}

/// A value in the form in which the library inserts it.
pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(value) => CstInputValue::Number(value.to_string()),
        Value::String(value) => CstInputValue::String(value.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}

/// Null if the key is missing.
pub fn get(object: &CstObject, key: &str) -> Value {
    object
        .get(key)
        .and_then(|property| property.to_serde_value())
        .unwrap_or_default()
}

/// Leaves the text alone if the value is already there.
pub fn set(object: &CstObject, key: &str, value: &Value) {
    match object.get(key) {
        Some(property) if property.to_serde_value().as_ref() == Some(value) => {}
        Some(property) => property.set_value(input(value)),
        None => {
            object.append(key, input(value));
        }
    }
}

/// The object under `key`, which is created if it is missing.
pub fn object_in(object: &CstObject, key: &str) -> Result<CstObject, String> {
    object
        .object_value_or_create(key)
        .ok_or_else(|| format!("`{key}` is not an object"))
}

/// The list under `key`, which is created if it is missing.
pub fn array_in(object: &CstObject, key: &str) -> Result<CstArray, String> {
    object
        .array_value_or_create(key)
        .ok_or_else(|| format!("`{key}` is not a list"))
}

/// The items of the list under `key`, or none if there is no such list.
pub fn items(object: &CstObject, key: &str) -> Vec<CstNode> {
    match object.array_value(key) {
        Some(list) => list.elements(),
        None => Vec::new(),
    }
}

fn is_string(item: &CstNode, text: &str) -> bool {
    item.to_serde_value().is_some_and(|item| item == text)
}

/// Adds `name` to a list unless it is there.
pub fn include(object: &CstObject, key: &str, name: &str) -> Result<(), String> {
    let list = array_in(object, key)?;
    if !list.elements().iter().any(|item| is_string(item, name)) {
        list.append(name.into());
    }
    Ok(())
}

/// Takes `name` out of a list, and removes the list if that leaves it empty. Returns whether `name` was in it.
pub fn exclude(object: &CstObject, key: &str, name: &str) -> bool {
    let mut found = false;
    for item in items(object, key) {
        if is_string(&item, name) {
            item.remove();
            remove_if_empty(object, key);
            found = true;
        }
    }
    found
}

pub fn remove(object: &CstObject, key: &str) {
    if let Some(property) = object.get(key) {
        property.remove();
    }
}

pub fn remove_if_empty(object: &CstObject, key: &str) {
    let value = get(object, key);
    if value.as_object().is_some_and(|fields| fields.is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
    {
        remove(object, key);
    }
}
