//! The keywords of one subschema, gathered in a single pass over its members.

use serde_json::{Map, Value};

macro_rules! keywords {
    ($($applies_to:ident: $($variant:ident $name:literal),*;)*) => {
        /// A keyword that asserts something.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Keyword { $($($variant,)*)* }

        impl Keyword {
            fn named(name: &str) -> Option<Keyword> {
                match name { $($($name => Some(Keyword::$variant),)*)* _ => None }
            }

            pub(super) fn name(self) -> &'static str {
                match self { $($(Keyword::$variant => $name,)*)* }
            }

            /// The types of value that the keyword can refuse.
            pub(super) fn applies_to(self) -> Types {
                match self { $($(Keyword::$variant)|* => Types::$applies_to,)* }
            }
        }
    };
}

keywords! {
    ALL: Ref "$ref", Const "const", Enum "enum", AnyOf "anyOf", OneOf "oneOf", AllOf "allOf", Type "type",
        Not "not", If "if", Then "then", Else "else", DynamicRef "$dynamicRef", RecursiveRef "$recursiveRef";
    OBJECT: Properties "properties", Required "required", AdditionalProperties "additionalProperties",
        UnevaluatedProperties "unevaluatedProperties", PatternProperties "patternProperties",
        PropertyNames "propertyNames", MinProperties "minProperties", MaxProperties "maxProperties",
        Dependencies "dependencies", DependentRequired "dependentRequired", DependentSchemas "dependentSchemas";
    ARRAY: Items "items", PrefixItems "prefixItems", UnevaluatedItems "unevaluatedItems", MinItems "minItems",
        MaxItems "maxItems", UniqueItems "uniqueItems", Contains "contains", MinContains "minContains",
        MaxContains "maxContains";
    STRING: Pattern "pattern", Format "format", MinLength "minLength", MaxLength "maxLength";
    NUMBER: Minimum "minimum", Maximum "maximum", ExclusiveMinimum "exclusiveMinimum",
        ExclusiveMaximum "exclusiveMaximum", MultipleOf "multipleOf";
}

/// The members that XGrammar overlooks when it asks whether a subschema says nothing but its type.
pub(super) const ANNOTATIONS: [&str; 9] =
    ["description", "title", "default", "examples", "$schema", "$comment", "deprecated", "readOnly", "writeOnly"];

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Types(u8);

impl Types {
    pub(super) const NONE: Types = Types(0);
    pub(super) const NULL: Types = Types(1);
    pub(super) const BOOLEAN: Types = Types(2);
    pub(super) const INTEGER: Types = Types(4);
    pub(super) const NUMBER: Types = Types(4 | 8);
    pub(super) const STRING: Types = Types(16);
    pub(super) const ARRAY: Types = Types(32);
    pub(super) const OBJECT: Types = Types(64);
    pub(super) const ALL: Types = Types(127);

    pub(super) fn named(name: &str) -> Option<Types> {
        Some(match name {
            "null" => Types::NULL,
            "boolean" => Types::BOOLEAN,
            "integer" => Types::INTEGER,
            "number" => Types::NUMBER,
            "string" => Types::STRING,
            "array" => Types::ARRAY,
            "object" => Types::OBJECT,
            _ => return None,
        })
    }

    /// What a `type` keyword allows.
    pub(super) fn stated(keyword: &Value) -> Types {
        let names = keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice);
        names.iter().filter_map(Value::as_str).filter_map(Types::named).fold(Types::NONE, Types::or)
    }

    pub(super) fn of(value: &Value) -> Types {
        match value {
            Value::Null => Types::NULL,
            Value::Bool(_) => Types::BOOLEAN,
            Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => Types::INTEGER,
            Value::Number(_) => Types::NUMBER,
            Value::String(_) => Types::STRING,
            Value::Array(_) => Types::ARRAY,
            Value::Object(_) => Types::OBJECT,
        }
    }

    pub(super) fn or(self, other: Types) -> Types {
        Types(self.0 | other.0)
    }

    pub(super) fn meets(self, other: Types) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn within(self, other: Types) -> bool {
        self.0 & !other.0 == 0
    }
}

pub(super) struct Keywords<'a> {
    present: Vec<(Keyword, &'a Value)>,
    /// Whether there is nothing but `type` and annotations.
    pub(super) bare: bool,
}

impl<'a> Keywords<'a> {
    pub(super) fn of(members: &'a Map<String, Value>) -> Self {
        let mut keywords = Self { present: Vec::new(), bare: true };
        for (name, value) in members {
            let keyword = Keyword::named(name);
            keywords.present.extend(keyword.map(|keyword| (keyword, value)));
            keywords.bare &=
                keyword.map_or_else(|| ANNOTATIONS.contains(&name.as_str()), |known| known == Keyword::Type);
        }
        keywords
    }

    pub(super) fn get(&self, keyword: Keyword) -> Option<&'a Value> {
        self.present.iter().find(|entry| entry.0 == keyword).map(|entry| entry.1)
    }

    pub(super) fn has(&self, keyword: Keyword) -> bool {
        self.get(keyword).is_some()
    }

    /// The first of these that is present.
    pub(super) fn first(&self, wanted: &[Keyword]) -> Option<(Keyword, &'a Value)> {
        wanted.iter().find_map(|&keyword| Some((keyword, self.get(keyword)?)))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Keyword, &'a Value)> {
        self.present.iter().copied()
    }
}
