//! Release numbers, of servers and of XGrammar.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::vllm::Change;

/// A server's release, to the minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u32,
    minor: u32,
}

impl Version {
    /// The five releases of vLLM that were modelled first. [`ServerKind::releases`](crate::ServerKind::releases) has all.
    pub const MODELLED: [Self; 5] = [Self::v0(25), Self::v0(28), Self::v0(30), Self::v0(31), Self::v0(35)];
    /// The vLLM of a case that names none. This never changes, so that stored cases keep their meaning.
    pub const DEFAULT: Self = Self::v0(35);
    /// The first name of [`Version::DEFAULT`].
    pub const LATEST: Self = Self::DEFAULT;
    const OLDEST: Self = Self::v0(24);

    pub(crate) const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    pub(crate) const fn v0(minor: u32) -> Self {
        Self { major: 0, minor }
    }

    /// The last of [`Version::MODELLED`] that is no newer than this release.
    pub fn modelled(self) -> Self {
        Self::MODELLED.into_iter().rfind(|known| *known <= self).unwrap_or(Self::MODELLED[0])
    }

    /// Whether this is `first` or later, and earlier than `gone`.
    pub(crate) fn is_within(self, (first, gone): (Option<Self>, Option<Self>)) -> bool {
        first.is_none_or(|first| first <= self) && gone.is_none_or(|gone| self < gone)
    }

    pub fn has_strict_level(self) -> bool {
        self.has(Change::StrictLevels)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnknownVersion {
    #[error("`{0}` is not a vLLM version; write one such as \"0.35\"")]
    Unreadable(String),
    #[error("vLLM {0} is older than 0.24, the first release whose rules are modelled")]
    TooOld(Version),
}

impl FromStr for Version {
    type Err = UnknownVersion;

    /// Reads `0.35`, `v0.35.0` or `0.31.1rc1.dev4+gabc`.
    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        let version = Self::of_any_age(text).ok_or_else(|| UnknownVersion::Unreadable(text.to_owned()))?;
        if version < Self::OLDEST { Err(UnknownVersion::TooOld(version)) } else { Ok(version) }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spelled::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
    }
}

impl Version {
    fn of_any_age(text: &str) -> Option<Self> {
        let mut numbers = numbers(text);
        Some(Self { major: numbers.next()??, minor: numbers.next()?? })
    }

    /// Reads SGLang's release, to which vLLM's oldest is no bound.
    pub(crate) fn deserialize_any_age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        let Some(Spelled(text)) = Option::deserialize(deserializer)? else { return Ok(None) };
        let unreadable = || de::Error::custom(format!("`{text}` is not a version; write one such as \"1.0\""));
        Self::of_any_age(&text).map(Some).ok_or_else(unreadable)
    }
}

fn numbers(text: &str) -> impl Iterator<Item = Option<u32>> {
    text.trim().trim_start_matches('v').split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse().ok())
}

/// A version as a case writes it, with or without quotes.
struct Spelled(String);

impl<'de> Deserialize<'de> for Spelled {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Spelled;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a version such as \"0.35\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Spelled, E> {
                Ok(Spelled(text.to_owned()))
            }

            // Written without quotes, 0.30 arrives as 0.3.
            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Spelled, E> {
                Ok(Spelled(if number < 1.0 { format!("{number:.2}") } else { format!("{number:?}") }))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

/// A release of XGrammar, which decides the dialect of the masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct XGrammarVersion([u32; 3]);

impl XGrammarVersion {
    pub(crate) const NEWEST: Self = Self::v0_2(9);

    pub(crate) const fn v0_2(patch: u32) -> Self {
        Self([0, 2, patch])
    }

    /// The major, minor and patch numbers.
    pub fn numbers(self) -> [u32; 3] {
        self.0
    }

    /// Whether a structural tag can hold a Lark grammar.
    pub(crate) fn nests_lark(self) -> bool {
        self >= Self::v0_2(9)
    }
}

impl TryFrom<String> for XGrammarVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Vec::from_iter(numbers(&text).take(3))[..] {
            [Some(major), Some(minor), Some(patch)] => Ok(Self([major, minor, patch])),
            _ => Err(format!("`{text}` is not an XGrammar version; write one such as \"0.2.9\"")),
        }
    }
}

impl From<XGrammarVersion> for String {
    fn from(version: XGrammarVersion) -> Self {
        version.to_string()
    }
}

impl fmt::Display for XGrammarVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        f.pad(&format!("{major}.{minor}.{patch}"))
    }
}
