//! What earlier releases of XGrammar do that the newest does not. Each is one row here, and one rule in the compiler.

use std::ops::RangeInclusive;

use crate::dialect::Dialect;

macro_rules! quirks {
    ($($variant:ident $first:ident..=$last:ident $effect:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Quirk {
            $(#[doc = $effect] $variant,)*
        }

        impl Quirk {
            pub(crate) fn dialects(self) -> RangeInclusive<Dialect> {
                match self { $(Quirk::$variant => Dialect::$first..=Dialect::$last,)* }
            }

            /// A clause that follows the releases' names.
            pub(crate) fn effect(self) -> &'static str {
                match self { $(Quirk::$variant => $effect,)* }
            }
        }
    };
}

quirks! {
    NoCarriageReturn V0_2_3..=V0_2_4 "a carriage return is not whitespace";
    LooseUtf8 V0_2_3..=V0_2_7 "a class takes overlong UTF-8, and a negated one takes every character past ASCII";
    ClippedRanges V0_2_3..=V0_2_7 "a range that ends between U+1000 and U+FFFF loses up to 4,096 of its last characters";
    WholeTuple V0_2_3..=V0_2_4 "an array must hold every item of its `prefixItems`";
    NoMultipleOf V0_2_3..=V0_2_3 "`multipleOf` is ignored";
    WrappedLength V0_2_3..=V0_2_4 "a `maxLength` past 32 bits wraps around";
    RawPatterns V0_2_3..=V0_2_4 "a pattern is matched against the raw JSON text, and a lookahead in it is refused";
    BareAlternation V0_2_3..=V0_2_4
        "a `|` outside any group splits the string's quotes too: the first branch gets only the opening one, and the \
        last only the closing one";
    RawLongRepeats V0_2_6..=V0_2_8 "a pattern's count past 128 lets through bare quotes and control characters";
    AsciiSpace V0_2_3..=V0_2_8 "`\\s` leaves out most spaces past ASCII";
    BracketIsSpace V0_2_3..=V0_2_3 "`\\S` does not match `[`";
    UnescapedFormats V0_2_3..=V0_2_8 "an address's quoted part and a JSON Pointer are not escaped as their place needs";
    SeventeenDigits V0_2_3..=V0_2_8 "a constant fraction is spelled with 17 digits, so 0.1 is 0.10000000000000001";
    AsciiKeys V0_2_3..=V0_2_4 "a key past ASCII is refused where undeclared keys are allowed";
    NamesDropValues V0_2_3..=V0_2_6 "`additionalProperties` is ignored beside `propertyNames`";
    UndecodedRefs V0_2_3..=V0_2_8 "a `$ref` is not decoded, and cannot lead into a list";
    MistakenTwins V0_2_3..=V0_2_8
        "this subschema is taken for an earlier one that differs only in the order of its keys, or in keys that are \
        named like annotations, such as `description` or `title`";
    SpacedCompactAny V0_2_3..=V0_2_8 "compact JSON needs a space after each comma of a value that has no schema";

    UntypedDeepSeek V0_2_3..=V0_2_7 "DeepSeek's `string` attribute need not fit the value";
    UntypedKimiExtras V0_2_6..=V0_2_6 "the `type` attribute of an undeclared key need not fit the value";
    RefsKeepFirstSyntax V0_2_3..=V0_2_7 "a `$ref` is written as at its first use, whether that was XML or JSON";
    ClosedBareArguments V0_2_3..=V0_2_4 "arguments that are only `{\"type\": \"object\"}` take no parameter";
    RawAnyArguments V0_2_6..=V0_2_7 "arguments with an empty schema are any text";
    NestedParameters V0_2_3..=V0_2_4 "a parameter that is only `{\"type\": \"object\"}` holds XML parameters, not JSON";
    QuotedUnknownFormat V0_2_3..=V0_2_4 "a parameter with an unknown `format` needs JSON's quotes";
    JsonKeysInXml V0_2_3..=V0_2_4 "a parameter under `patternProperties` or `propertyNames` is written as a JSON member";
    PastedConstants V0_2_3..=V0_2_4 "a parameter's constant array or object is refused if it holds a string";
    JsonConstantArguments V0_2_3..=V0_2_7 "constant arguments are written as JSON, not as parameters";

    StopsOnlyAtEnd V0_2_3..=V0_2_8 "a stop token is never read as text, even where that would complete the output";
    NoWhitespaceLimit V0_2_3..=V0_2_3 "`max_whitespace_cnt` is ignored";
    NoBudgets V0_2_3..=V0_2_4 "`max_tokens` and `max_chars` are ignored";
    NoSchemaExcludes V0_2_3..=V0_2_7 "a schema's `excludes` is ignored";
    NoLarkFormat V0_2_3..=V0_2_8 "`syntax` is ignored, so the grammar is read as EBNF";
}

impl Quirk {
    /// Whether it touches only characters that a model hardly ever writes.
    pub(crate) fn is_minor(self) -> bool {
        matches!(self, Quirk::AsciiSpace | Quirk::UnescapedFormats)
    }
}

impl Dialect {
    pub(crate) fn has(self, quirk: Quirk) -> bool {
        quirk.dialects().contains(&self)
    }
}
