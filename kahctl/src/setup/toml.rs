//! Edits to TOML that keep its comments, order and layout.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, TomlError, Value};

use super::Rewrite;
use super::lines::carry_over;

/// Turns a change to a document into a change to its text.
pub fn rewrite<'a>(change: impl Fn(&mut DocumentMut) -> Result<(), String> + 'a) -> Rewrite<'a> {
    Box::new(move |text| {
        let mut document: DocumentMut =
            text.parse().map_err(|error: TomlError| error.to_string())?;
        let before = document.to_string();
        change(&mut document)?;
        // The library writes dotted keys together that stood apart, so only its changed lines are used.
        Ok(carry_over(text, &before, &document.to_string()))
    })
}

/// Leaves the text alone if the value is already there.
pub fn set(table: &mut dyn TableLike, key: &str, value: impl Into<Value>) {
    let value = value.into();
    let is_same = |old: &Value| old.clone().decorated("", "").to_string() == value.to_string();
    if !table.get(key).and_then(Item::as_value).is_some_and(is_same) {
        table.insert(key, Item::Value(value));
    }
}

/// Adds to a list, keeping what the user has put in it.
pub fn include(table: &mut dyn TableLike, key: &str, wanted: &[&str]) -> Result<(), String> {
    let item = table.entry(key).or_insert(toml_edit::value(Array::new()));
    let Some(list) = item.as_array_mut() else {
        return Err(format!("`{key}` is not a list"));
    };
    for &name in wanted {
        if !list.iter().any(|present| present.as_str() == Some(name)) {
            list.push(name);
        }
    }
    Ok(())
}

/// The table under `key`, which is created if it is missing.
pub fn table_in<'a>(
    parent: &'a mut dyn TableLike,
    key: &str,
) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .ok_or_else(|| format!("`{key}` is not a table"))
}
