//! The first bytes in each direction. Their layout never changes, so any two versions can tell each other apart
//! and any client can stop any daemon.

use std::fmt;

/// Counts changes to the frames that follow the greeting.
pub const PROTOCOL: u32 = 4;
const MAGIC: [u8; 3] = *b"kah";

/// Ordered by protocol, then release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub protocol: u32,
    pub release: [u32; 3],
}

const fn number(digits: &str) -> u32 {
    match u32::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("Cargo's version parts are numbers"),
    }
}

impl Version {
    pub const CURRENT: Self = Self {
        protocol: PROTOCOL,
        release: [
            number(env!("CARGO_PKG_VERSION_MAJOR")),
            number(env!("CARGO_PKG_VERSION_MINOR")),
            number(env!("CARGO_PKG_VERSION_PATCH")),
        ],
    };

    /// Whether a daemon of this version takes requests from `client`. A newer client replaces it instead.
    pub fn serves(self, client: Self) -> bool {
        self.protocol == client.protocol && self >= client
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.release;
        write!(f, "{major}.{minor}.{patch}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Greeting {
    pub version: Version,
    pub pid: u32,
    /// From a client: finish your writes and exit.
    pub stop: bool,
}

impl Greeting {
    pub const BYTES: usize = 24;

    pub fn ours(stop: bool) -> Self {
        Self {
            version: Version::CURRENT,
            pid: std::process::id(),
            stop,
        }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let [major, minor, patch] = self.version.release;
        let numbers = [self.version.protocol, major, minor, patch, self.pid];
        MAGIC
            .into_iter()
            .chain([self.stop.into()])
            .chain(numbers.into_iter().flat_map(u32::to_le_bytes))
            .collect()
    }

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> std::io::Result<Self> {
        if !bytes.starts_with(&MAGIC) {
            return Err(std::io::Error::new(
                std::io::ErrorKind::InvalidData,
                "the other end is not kah",
            ));
        }
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let version = Version {
            protocol: word(1),
            release: [word(2), word(3), word(4)],
        };
        Ok(Self {
            version,
            pid: word(5),
            stop: bytes[3] == 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_is_fixed() {
        let greeting = Greeting {
            version: Version {
                protocol: 1,
                release: [2, 3, 4],
            },
            pid: 5,
            stop: true,
        };
        let bytes = *b"kah\x01\x01\0\0\0\x02\0\0\0\x03\0\0\0\x04\0\0\0\x05\0\0\0";
        assert_eq!(greeting.to_bytes(), bytes);
        assert_eq!(Greeting::from_bytes(bytes).unwrap(), greeting);
    }
}
