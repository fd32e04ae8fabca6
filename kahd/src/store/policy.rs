//! `workflow.json`, which people edit by hand.

use std::num::NonZeroU32;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use kah_proto::text::without_bom;
use kah_proto::{Agent, Cast, CastChoices, Init, Policy, Refusal, Result, Route, limits};
use serde::Deserialize;

use super::{Store, format, shown};
use crate::globs::Globs;

pub const POLICY_FILE: &str = "workflow.json";

/// Values are checked while they are parsed, so that a mistake is named with its line.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PolicyFile {
    format: Option<u64>,
    enabled: Option<bool>,
    default_slot: Option<SlotName>,
    roles: Option<Roles>,
    designer_model: Option<String>,
    reviewer_model: Option<String>,
    implementer_model: Option<String>,
    validator_model: Option<String>,
    max_review_rounds: Option<NonZeroU32>,
    max_validation_rounds: Option<NonZeroU32>,
    max_auto_exchanges: Option<NonZeroU32>,
    check_timeout_s: Option<NonZeroU32>,
    check_before: Option<bool>,
    max_record_mib: Option<u32>,
    #[serde(default)]
    ignore: Vec<Glob>,
    wake_routes: Option<Vec<Route>>,
}

/// A role that is left out keeps its default.
#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object such as {\"reviewer\": \"NAME\"}"
)]
struct Roles {
    designer: Option<Agent>,
    reviewer: Option<Agent>,
    implementer: Option<Agent>,
    validator: Option<Agent>,
}

impl Roles {
    fn cast(self) -> Cast {
        Cast::default().with(&CastChoices {
            designer: self.designer,
            reviewer: self.reviewer,
            implementer: self.implementer,
            validator: self.validator,
        })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct SlotName(String);

impl TryFrom<String> for SlotName {
    type Error = Refusal;

    fn try_from(name: String) -> Result<Self> {
        limits::slot_name(&name).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Glob(String);

impl TryFrom<String> for Glob {
    type Error = Refusal;

    fn try_from(glob: String) -> Result<Self> {
        Globs::new(std::slice::from_ref(&glob)).map(|_| Self(glob))
    }
}

impl Store {
    pub fn policy(&self) -> Result<Policy> {
        self.policy_text()?
            .map_or_else(|| Ok(Policy::default()), |text| parse(&text))
    }

    pub(super) fn policy_text(&self) -> Result<Option<String>> {
        let decode =
            |bytes| String::from_utf8(bytes).map_err(|_| mistake("it is not saved as UTF-8"));
        self.read(POLICY_FILE)?.map(decode).transpose()
    }
}

pub fn parse(text: &str) -> Result<Policy> {
    let text = without_bom(text);
    if !text.trim_start().starts_with('{') {
        return Err(mistake("expected a JSON object at line 1"));
    }
    let file: PolicyFile = serde_json::from_str(text).map_err(mistake)?;
    format::POLICY.check(POLICY_FILE, file.format.or(Some(1)))?;
    let default = Policy::default();
    let number = |given: Option<NonZeroU32>, default| given.map_or(default, NonZeroU32::get);
    let model = |given: Option<String>| given.filter(|name| !name.trim().is_empty());
    Ok(Policy {
        enabled: file.enabled.unwrap_or(default.enabled),
        default_slot: file
            .default_slot
            .map_or(default.default_slot, |slot| slot.0),
        roles: file.roles.unwrap_or_default().cast(),
        designer_model: model(file.designer_model),
        reviewer_model: model(file.reviewer_model),
        implementer_model: model(file.implementer_model),
        validator_model: model(file.validator_model),
        max_review_rounds: number(file.max_review_rounds, default.max_review_rounds),
        max_validation_rounds: number(file.max_validation_rounds, default.max_validation_rounds),
        max_auto_exchanges: number(file.max_auto_exchanges, default.max_auto_exchanges),
        check_timeout_s: number(file.check_timeout_s, default.check_timeout_s),
        check_before: file.check_before.unwrap_or(default.check_before),
        max_record_mib: file.max_record_mib.unwrap_or(default.max_record_mib),
        ignore: file.ignore.into_iter().map(|glob| glob.0).collect(),
        wake_routes: file.wake_routes.unwrap_or(default.wake_routes),
    })
}

/// The file's text with what `init` was asked for, and all else as the user left it.
pub fn amended(existing: Option<&str>, request: &Init) -> Result<String> {
    let text = match existing {
        Some(text) => text.to_owned(),
        None => {
            let policy = request.inherit.clone().unwrap_or_default();
            format!("{:#}\n", format::POLICY.stamped(&policy))
        }
    };
    let present = parse(&text)?;
    let body = without_bom(&text);
    let document = CstRootNode::parse(body, &Default::default()).map_err(mistake)?;
    let object = document.object_value_or_set();
    let set = |key: &str, value: CstInputValue| match object.get(key) {
        Some(property) => property.set_value(value),
        None => drop(object.append(key, value)),
    };
    if request.workflow && !present.enabled {
        set("enabled", true.into());
    }
    if let Some(model) = request.designer_model.as_deref()
        && request.designer_model != present.designer_model
    {
        set("designer_model", model.into());
    }
    let slot = request.slot.as_deref().map(limits::slot_name).transpose()?;
    if let Some(slot) = slot.filter(|slot| *slot != present.default_slot) {
        set("default_slot", slot.into());
    }
    Ok(format!("{}{document}", &text[..text.len() - body.len()]))
}

fn mistake(cause: impl std::fmt::Display) -> Refusal {
    Refusal::invalid(
        format!("{} has a mistake: {cause}.", shown(POLICY_FILE)),
        "Fix the file, then try again.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for line in [
            r#""max_review_round": 3"#,
            r#""max_review_rounds": 0"#,
            r#""enabled": "yes""#,
            r#""ignore": ["a["]"#,
            r#""roles": {"tester": "a"}"#,
            r#""roles": {"reviewer": "a b"}"#,
            r#""roles": {"reviewer": "user"}"#,
        ] {
            let refusal = parse(&format!(
                "{{\n\"format\": 1,\n{line},\n\"default_slot\": \"a\"}}"
            ))
            .unwrap_err();
            assert!(refusal.message.contains("line 3"), "{refusal}");
        }
    }

    #[test]
    fn init_changes_only_what_it_was_asked_to() {
        let before = "\u{feff}{\r\n\t\"enabled\": false,\r\n\t\"max_review_rounds\":   5\r\n}";
        let on = Init {
            workflow: true,
            ..Init::default()
        };
        let after = amended(Some(before), &on).unwrap();
        assert_eq!(after, before.replace("false", "true"));
        assert_eq!(amended(Some(&after), &Init::default()).unwrap(), after);
    }
}
