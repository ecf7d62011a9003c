//! What becomes of each schema keyword, and the named ways in which XGrammar departs from JSON Schema.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::origin::{Place, Places};

/// How far the grammar holds a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// The grammar says what the keyword says.
    Enforced,
    /// The grammar refuses some values that the keyword allows.
    Narrowed,
    /// The grammar accepts some values that the keyword forbids: it is ignored wholly or in part.
    Ignored,
}

/// One keyword's fate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct KeywordFate {
    /// The keyword, or the subschema where a missing keyword is the cause.
    pub pointer: String,
    pub fate: Fate,
    /// The rule behind any fate but [`Fate::Enforced`].
    pub departure: Option<Departure>,
}

macro_rules! departures {
    ($($variant:ident $name:literal $fate:ident $summary:literal;)*) => {
        /// A way in which XGrammar's language differs from JSON Schema's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Departure {
            $(#[doc = $summary] $variant,)*
        }

        impl Departure {
            pub const ALL: &[Departure] = &[$(Departure::$variant,)*];

            /// The stable name, such as `length-beside-pattern`.
            pub fn name(self) -> &'static str {
                match self { $(Departure::$variant => $name,)* }
            }

            /// The fate of a keyword that the rule applies to.
            pub fn fate(self) -> Fate {
                match self { $(Departure::$variant => Fate::$fate,)* }
            }

            /// The rule in one sentence.
            pub fn summary(self) -> &'static str {
                match self { $(Departure::$variant => $summary,)* }
            }
        }
    };
}

departures! {
    KeyOrder "key-order" Narrowed "Properties must come in the order of their declaration.";
    ClosedObject "closed-object" Narrowed "An object without `additionalProperties` takes no undeclared key.";
    ClosedArray "closed-array" Narrowed "An array without `items` takes no item beyond its `prefixItems`.";
    RequiredUndeclared "required-undeclared" Ignored "A required key that is not in `properties` is not required.";
    AnyOrder "any-order" Ignored "Under `any_order`, required keys may be missing and keys may repeat.";
    RepeatedKeys "repeated-keys" Ignored "A repeated key counts towards `minProperties` each time.";
    ExtraKeyNames "extra-key-names" Narrowed "Outside JSON, an undeclared key must be an identifier.";
    AdditionalBesidePatterns "additional-beside-patterns" Narrowed
        "With `patternProperties` but no `properties`, every key must match a pattern.";
    PatternPropertiesOverlap "pattern-properties-overlap" Ignored
        "A key need only fit one of `properties`, `patternProperties` and `additionalProperties`.";
    PropertyNames "property-names-ignored" Ignored
        "`propertyNames` is not applied to declared keys, nor beside `patternProperties`.";
    AdditionalBesideNames "additional-beside-names" Ignored
        "With `propertyNames` but no `properties`, `additionalProperties: false` is dropped.";
    LengthMasksEscapes "length-masks-escapes" Narrowed "A string with a length bound takes no backslash escape.";
    LengthAllowsControls "length-allows-controls" Ignored
        "A string with a length bound takes a raw tab or other control character, which is not JSON.";
    LengthCountsFraming "length-counts-framing" Ignored
        "An XML value's length bound counts framing newlines, skips padding, and runs over the closing marker.";
    LengthBesidePattern "length-beside-pattern" Ignored "A length bound is dropped beside `pattern` or `format`.";
    LengthDropped "length-dropped" Ignored "A length bound is dropped beside `excludes`, and in the Gemma style.";
    PatternBesideFormat "pattern-beside-format" Ignored "`pattern` is dropped beside a known `format`.";
    UnanchoredPattern "unanchored-pattern" Narrowed "A pattern must match the whole string, anchored or not.";
    PatternMasksEscapes "pattern-masks-escapes" Narrowed
        "A string under a pattern takes no quote, backslash or control character, even escaped.";
    PatternUnescaped "pattern-unescaped" Ignored
        "This pattern is matched against the raw JSON text, so it lets through bare quotes or control characters.";
    PatternTakesMarker "pattern-takes-marker" Ignored
        "In an XML value, a pattern's `.` also takes a line break, and a wide class runs over the closing marker.";
    OptionalGroup "optional-group-leaks" Ignored
        "An optional group that starts or ends with a repetition also matches that repetition alone.";
    Lookahead "lookahead-ignored" Ignored "A lookahead in a pattern is skipped.";
    UnknownFormat "unknown-format" Ignored "A `format` that XGrammar does not know allows any string.";
    NumberPrecision "number-precision" Narrowed "A bounded number has at most six decimals and no exponent.";
    MultipleOf "multiple-of-ignored" Ignored
        "`multipleOf` holds only for integers, up to 1,024, with no range or one of at most 10,000 values.";
    LiteralSpelling "literal-spelling" Narrowed
        "A `const` or `enum` value has one spelling, with no spaces or optional escapes.";
    Sibling "sibling-ignored" Ignored
        "Beside `$ref`, `const`, `enum`, `anyOf`, `oneOf` or `allOf`, other keywords are dropped.";
    OneOf "one-of-as-any-of" Ignored "`oneOf` also accepts a value that fits several branches.";
    AllOf "all-of-ignored" Ignored "An `allOf` of several schemas accepts any value.";
    Untyped "untyped-keyword" Ignored "Without `type`, the keywords of a type are dropped.";
    ImpliedType "implied-type" Narrowed "Without `type`, `properties` or `items` allows only objects or arrays.";
    ExternalRef "external-ref" Ignored "A `$ref` that does not start with `#/` accepts any value.";
    Unsupported "unsupported-keyword" Ignored "XGrammar does not implement the keyword.";
}

/// A fate, before its pointer is spelled out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ruling {
    /// The subschema.
    pub(crate) place: Place,
    pub(crate) keyword: Option<&'static str>,
    pub(crate) departure: Option<Departure>,
}

/// Spells out the rulings. A keyword with any departure is not also listed as enforced.
pub(crate) fn list(rulings: &[Ruling], places: &Places) -> Vec<KeywordFate> {
    let spelled = rulings.iter().map(|&Ruling { place, keyword, departure }| KeywordFate {
        pointer: places.pointer(place) + &keyword.map(|keyword| format!("/{keyword}")).unwrap_or_default(),
        fate: departure.map_or(Fate::Enforced, Departure::fate),
        departure,
    });
    let mut fates: Vec<_> = spelled.collect();
    let departing: FxHashSet<_> =
        fates.iter().filter(|fate| fate.departure.is_some()).map(|fate| fate.pointer.clone()).collect();
    let mut seen = FxHashSet::default();
    fates.retain(|fate| (fate.departure.is_some() || !departing.contains(&fate.pointer)) && seen.insert(fate.clone()));
    fates
}
