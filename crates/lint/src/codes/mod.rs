//! The catalogue of codes. Each says what harm it does, gives a case that shows it, and names the cure.

/// Makes [`Kind`] and the catalogue from one list, so that no code can lack its entry.
macro_rules! codes {
    ($($variant:ident { $($field:ident: $value:expr,)* })*) => {
        /// Which [`Code`] a finding has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($variant,)*
            /// A schema keyword that XGrammar does not hold as JSON Schema means it.
            Keyword(maskscope_grammar::Departure),
        }

        impl Kind {
            pub(super) const OTHERS: &[Self] = &[$(Self::$variant,)*];

            /// Its entry in the catalogue.
            pub fn code(self) -> Code {
                match self {
                    $(Self::$variant => Code { kind: self, $($field: $value,)* },)*
                    Self::Keyword(departure) => Code::of(departure),
                }
            }
        }
    };
}

mod example;
mod keywords;
mod others;

use maskscope_grammar::{Departure, Fate};

use self::example::Example;
pub use self::others::Kind;
use crate::{Effect, Severity};

/// A kind of finding.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Code {
    pub kind: Kind,
    /// Stable, such as `length-beside-pattern`.
    pub name: &'static str,
    /// A leak becomes [`Effect::Unproven`] where no witness is found.
    pub effect: Effect,
    /// The usual one. Some findings are raised or lowered by what they hit.
    pub severity: Severity,
    /// The rule behind it.
    pub rule: &'static str,
    pub harm: &'static str,
    pub cure: &'static str,
    example: Example,
}

impl Code {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::OTHERS.iter().copied().chain(Departure::ALL.iter().copied().map(Kind::Keyword)).map(Kind::code)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|code| code.name == name)
    }

    /// The code that `name` is probably a misspelling of.
    pub fn nearest(name: &str) -> Option<Self> {
        let scored = Self::all().map(|code| (strsim::jaro_winkler(code.name, name), code));
        scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, code)| code)
    }

    /// The compiler owns the name and the rule, and lint adds what they mean to a user.
    fn of(departure: Departure) -> Self {
        let (severity, harm, cure, example) = keywords::advice(departure);
        let effect = if departure.fate() == Fate::Narrowed { Effect::Block } else { Effect::Leak };
        let kind = Kind::Keyword(departure);
        Self { kind, name: departure.name(), effect, severity, rule: departure.summary(), harm, cure, example }
    }
}
