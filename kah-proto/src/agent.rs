//! Who takes part: agents by their names, the user, and kah itself.

use std::fmt;
use std::str::FromStr;

use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{Decode, Encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::excerpt;

const LONGEST_NAME: usize = 32;
const USER: &str = "user";
const HARNESS: &str = "harness";
/// These mean something else wherever an agent can be named.
const RESERVED_NAMES: [&str; 4] = [USER, HARNESS, "all", "both"];

/// The name under which a client takes part, such as `claude`. It says nothing about the client or its role.
///
/// The name is stored in the value itself, so that it can be copied like a number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Agent {
    bytes: [u8; LONGEST_NAME],
    length: u8,
}

impl Agent {
    /// For a name in the source code. Names from anywhere else are parsed.
    pub const fn named(name: &str) -> Self {
        let mut bytes = [0; LONGEST_NAME];
        let (start, _) = bytes.split_at_mut(name.len());
        start.copy_from_slice(name.as_bytes());
        Self {
            bytes,
            length: name.len() as u8,
        }
    }

    pub fn name(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).expect("a name is ASCII")
    }

    /// The name as it is written in a sentence.
    pub fn title(self) -> String {
        let (first, rest) = self.name().split_at(1);
        first.to_ascii_uppercase() + rest
    }
}

impl FromStr for Agent {
    type Err = String;

    /// Capital letters are read as small ones.
    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.to_ascii_lowercase();
        if RESERVED_NAMES.contains(&name.as_str()) {
            return Err(format!("`{name}` cannot be an agent's name"));
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let has_right_length = (1..=LONGEST_NAME).contains(&name.len());
        // A name that starts with `-` would be an option in the commands that kah suggests.
        if !has_right_length || !name.chars().all(is_allowed) || name.starts_with('-') {
            return Err(format!(
                "{:?} is not an agent's name, which has 1 to {LONGEST_NAME} of the letters a-z, digits and `-`, \
                 and does not start with `-`",
                excerpt(text, 60)
            ));
        }
        Ok(Self::named(&name))
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Agent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(serde::de::Error::custom)
    }
}

impl Encode for Agent {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        self.name().encode(encoder)
    }
}

impl<Context> Decode<Context> for Agent {
    fn decode<D: Decoder<Context = Context>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let name = String::decode(decoder)?;
        name.parse().map_err(DecodeError::OtherString)
    }
}

bincode::impl_borrow_decode!(Agent);

/// Whoever speaks or acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Party {
    Agent(Agent),
    User,
    /// kah itself.
    Harness,
}

impl Party {
    pub fn name(&self) -> &str {
        match self {
            Self::Agent(agent) => agent.name(),
            Self::User => USER,
            Self::Harness => HARNESS,
        }
    }

    pub fn agent(self) -> Option<Agent> {
        match self {
            Self::Agent(agent) => Some(agent),
            Self::User | Self::Harness => None,
        }
    }
}

impl From<Agent> for Party {
    fn from(agent: Agent) -> Self {
        Self::Agent(agent)
    }
}

impl FromStr for Party {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case(USER) {
            Ok(Self::User)
        } else if text == HARNESS {
            Ok(Self::Harness)
        } else {
            text.parse().map(Self::Agent)
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Party {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Party {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_in_either_case_and_anything_else_is_refused() {
        let agent: Agent = "My-Agent2".parse().unwrap();
        assert_eq!(agent.name(), "my-agent2");
        assert_eq!(agent.title(), "My-agent2");
        assert!("a".repeat(32).parse::<Agent>().is_ok());
        let too_long = "a".repeat(33);
        for name in ["", "a b", "a_b", "-a", "한", "User", "both", &too_long] {
            assert!(name.parse::<Agent>().is_err(), "{name}");
        }
    }
}
