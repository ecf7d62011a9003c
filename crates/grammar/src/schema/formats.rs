//! The values of `format` that XGrammar knows, each as the language that it accepts for it.

use std::sync::OnceLock;

use crate::regex::Regex;

/// An entry of [`TABLE`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Format(usize);

/// The argument says whether the text is raw, and not the inside of a JSON string.
type Pattern = fn(bool) -> String;

const TABLE: [(&str, Pattern); 14] = [
    ("date", |_| DATE.into()),
    ("time", |_| TIME.into()),
    ("date-time", |_| format!("{DATE}T{TIME}")),
    ("duration", |_| duration()),
    ("email", email),
    ("hostname", |_| r"[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*".into()),
    ("ipv4", |_| dotted(r"[01]?\d?\d|2[0-4]\d|25[0-5]")),
    ("ipv6", |_| ipv6()),
    ("uuid", |_| format!("{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}")),
    ("uri", |_| uri("[A-Za-z][A-Za-z+.-]*:", ":@")),
    ("uri-reference", |_| uri("", "@")),
    ("uri-template", |_| uri_template()),
    ("json-pointer", json_pointer),
    ("relative-json-pointer", |raw| format!(r"(0|[1-9]\d*)(#|{})", json_pointer(raw))),
];

const HEX: &str = "[0-9A-Fa-f]";
const PERCENT: &str = "%[0-9A-Fa-f]{2}";
/// Any month may have 31 days.
const DATE: &str = r"\d{4}-(0[1-9]|1[012])-(0[1-9]|[12]\d|3[01])";
/// The offset is required.
const TIME: &str = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)";

impl Format {
    pub(super) fn named(name: &str) -> Option<Format> {
        TABLE.iter().position(|entry| entry.0 == name).map(Format)
    }

    pub(super) fn regex(self, raw: bool) -> &'static Regex {
        static PARSED: [[OnceLock<Regex>; 2]; TABLE.len()] = [const { [const { OnceLock::new() }; 2] }; TABLE.len()];
        PARSED[self.0][usize::from(raw)].get_or_init(|| Regex::fixed(&TABLE[self.0].1(raw)))
    }
}

fn duration() -> String {
    let run = |[large, middle, small]: [char; 3]| {
        let from_middle = format!(r"\d+{middle}(\d+{small})?");
        format!(r"(\d+{large}({from_middle})?|{from_middle}|\d+{small})")
    };
    let (date, time) = (run(['Y', 'M', 'D']), run(['H', 'M', 'S']));
    format!(r"P({date}(T{time})?|T{time}|\d+W)")
}

fn email(raw: bool) -> String {
    let atom = r"[\w!#$%&'*+/=?^`{|}~-]+";
    let plain = r"[ !#-\[\]-~]";
    let quoted =
        if raw { format!(r#""({plain}|\\[ -~])*""#) } else { format!(r#"\\"({plain}|\\\\({plain}|\\["\\]))*\\""#) };
    // Only the first label of the domain may be a single character.
    let label_end = r"[A-Za-z\d-]*[A-Za-z\d]";
    format!(r"({atom}(\.{atom})*|{quoted})@[A-Za-z\d]({label_end})?(\.[A-Za-z\d]{label_end})*")
}

fn dotted(octet: &str) -> String {
    format!(r"({octet})(\.({octet})){{3}}")
}

fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    let ipv4 = dotted(r"(1?\d)?\d|2[0-4]\d|25[0-5]");
    let elided = (1..7).map(|before| format!("({group}:){{{before}}}(:{group}){{1,{}}}|", 7 - before));
    let at_an_end = format!("({group}:){{1,7}}:|:(:{group}){{1,7}}|::");
    let with_ipv4 = format!("(::(ffff(:0{{1,4}})?:)?|({group}:){{1,4}}:){ipv4}");
    format!("({group}:){{7}}{group}|{}{at_an_end}|{with_ipv4}", elided.collect::<String>())
}

/// `first_extras` are the characters that the first segment of a rootless path may hold beyond a host's.
fn uri(scheme: &str, first_extras: &str) -> String {
    let char = |extras: &str| format!(r"([\w.~!$&'()*+,;={extras}-]|{PERCENT})");
    let (user, host, segment, first, query) = (char(":"), char(""), char(":@"), char(first_extras), char(":@/?"));
    let path = format!("(/{segment}*)*");
    let hierarchy = format!(r"//({user}*@)?{host}*(:\d*)?{path}|/({segment}+{path})?|{first}+{path}");
    format!(r"{scheme}({hierarchy})?(\?{query}*)?(#{query}*)?")
}

fn uri_template() -> String {
    let char = format!(r"(\w|{PERCENT})");
    let variable = format!(r"{char}(\.?{char})*(:[1-9]\d{{0,3}}|\*)?");
    format!(r"([!#$&(-;=?-\[\]_a-z~]|{PERCENT}|\{{[+#./;?&=,!@|]?{variable}(,{variable})*\}})*")
}

fn json_pointer(raw: bool) -> String {
    let char = if raw { "[^/~]" } else { r#"[^\0-\x1f"\\/~]|\\(["\\/bfnrt]|u00[01][0-9A-Fa-f])"# };
    format!("(/({char}|~[01])*)*")
}
