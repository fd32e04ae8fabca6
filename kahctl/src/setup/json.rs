//! Edits to JSON that keep its comments, order and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::edit::Rewrite;

/// Comments are let through; the library's other liberties would hide real mistakes.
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

pub fn rewrite<'a>(change: impl Fn(&CstObject) -> Result<(), String> + 'a) -> Rewrite<'a> {
    Box::new(move |text| {
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let document = CstRootNode::parse(text, &options()).map_err(|error| error.to_string())?;
        change(
            &document
                .object_value_or_create()
                .ok_or("it is not a JSON object")?,
        )?;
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
        None => drop(object.append(key, input(value))),
    }
}

pub fn object_in(object: &CstObject, key: &str) -> Result<CstObject, String> {
    object
        .object_value_or_create(key)
        .ok_or_else(|| format!("`{key}` is not an object"))
}

pub fn array_in(object: &CstObject, key: &str) -> Result<CstArray, String> {
    object
        .array_value_or_create(key)
        .ok_or_else(|| format!("`{key}` is not a list"))
}

/// Adds `name` to a list unless it is there.
pub fn include(object: &CstObject, key: &str, name: &str) -> Result<(), String> {
    let list = array_in(object, key)?;
    if !list
        .elements()
        .iter()
        .any(|item| item.to_serde_value().is_some_and(|item| item == name))
    {
        list.append(name.into());
    }
    Ok(())
}

/// Returns whether `name` was in the list.
pub fn exclude(object: &CstObject, key: &str, name: &str) -> bool {
    let mut found = false;
    let items = object
        .array_value(key)
        .into_iter()
        .flat_map(|list| list.elements());
    for item in items.filter(|item| item.to_serde_value().is_some_and(|item| item == name)) {
        item.remove();
        remove_if_empty(object, key);
        found = true;
    }
    found
}

pub fn remove(object: &CstObject, key: &str) {
    object
        .get(key)
        .into_iter()
        .for_each(|property| property.remove());
}

pub fn remove_if_empty(object: &CstObject, key: &str) {
    let value = get(object, key);
    if value.as_object().is_some_and(|fields| fields.is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
    {
        remove(object, key);
    }
}
