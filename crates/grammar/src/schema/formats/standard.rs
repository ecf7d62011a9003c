//! The formats as their RFCs define them, under the RFCs' own names for the rules.

use super::Rule;

/// Each is also the name of a rule.
pub(super) const FORMATS: [&str; 14] = [
    "date",
    "time",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
    "uri",
    "uri-reference",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
];

/// A rule whose name ends in `-chars` is the inside of a class.
pub(super) const RULES: &[Rule] = &[
    ("HEXDIG", r"[\dA-Fa-f]"),
    ("DQUOTE", r#"""#),
    // RFC 3339, section 5.6. February 29 is taken in any year, and a leap second in any minute.
    ("date", r"\d{4}-<month-and-day>"),
    ("month-and-day", r"(<month>-(0[1-9]|[12]\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)"),
    ("month", "(0[1-9]|1[0-2])"),
    ("time", r"<hour-and-minute>:([0-5]\d|60)(\.\d+)?(<Z>|[+-]<hour-and-minute>)"),
    ("hour-and-minute", r"([01]\d|2[0-3]):[0-5]\d"),
    ("date-time", "<date><T><time>"),
    ("T", "[Tt]"),
    ("Z", "[Zz]"),
    // RFC 3339, appendix A.
    ("duration", r"P((<dur-day>|<dur-month>|<dur-year>)(<dur-time>)?|<dur-time>|\d+W)"),
    ("dur-time", "T(<dur-hour>|<dur-minute>|<dur-second>)"),
    ("dur-year", r"\d+Y(<dur-month>)?"),
    ("dur-month", r"\d+M(<dur-day>)?"),
    ("dur-day", r"\d+D"),
    ("dur-hour", r"\d+H(<dur-minute>)?"),
    ("dur-minute", r"\d+M(<dur-second>)?"),
    ("dur-second", r"\d+S"),
    // RFC 5321, section 4.1.2.
    ("email", r"(<atom>(\.<atom>)*|<DQUOTE>(<qtext>|<quoted-pair>)*<DQUOTE>)@<mail-host>"),
    ("atom", r"[\w!#$%&'*+/=?^`{|}~-]+"),
    ("qtext", r"[ !#-\[\]-~]"),
    ("quoted-pair", r"\\[ -~]"),
    ("mail-host", r"(<domain>|\[(<ipv4>|IPv6:<ipv6>)\])"),
    ("domain", r"<sub-domain>(\.<sub-domain>)*"),
    ("sub-domain", r"[A-Za-z\d](<ldh-str>)?"),
    ("ldh-str", r"[A-Za-z\d-]*[A-Za-z\d]"),
    // RFC 1123, section 2.1.
    ("hostname", r"<label>(\.<label>)*"),
    ("label", r"[<let-dig-chars>]([<let-dig-chars>-]{0,61}[<let-dig-chars>])?"),
    ("let-dig-chars", r"A-Za-z\d"),
    // RFC 2673, section 3.2.
    ("ipv4", r"<decbyte>(\.<decbyte>){3}"),
    ("decbyte", r"([01]?\d?\d|2[0-4]\d|25[0-5])"),
    // RFC 4291, section 2.2, in the syntax of RFC 3986, section 3.2.2.
    (
        "ipv6",
        r"(<first-96-bits><h16>:<h16>|<before-ipv4><ipv4-in-ipv6>|((<h16>:){0,5}<h16>)?::<h16>|((<h16>:){0,6}<h16>)?::)",
    ),
    (
        "first-96-bits",
        "((<h16>:){6}|::(<h16>:){5}|(<h16>)?::(<h16>:){4}|((<h16>:)?<h16>)?::(<h16>:){3}\
         |((<h16>:){0,2}<h16>)?::(<h16>:){2}|((<h16>:){0,3}<h16>)?::<h16>:|((<h16>:){0,4}<h16>)?::)",
    ),
    ("before-ipv4", "<first-96-bits>"),
    ("ipv4-in-ipv6", r"<dec-octet>(\.<dec-octet>){3}"),
    ("dec-octet", r"([1-9]?\d|1\d\d|2[0-4]\d|25[0-5])"),
    ("h16", "<HEXDIG>{1,4}"),
    // RFC 4122, section 3.
    ("uuid", "<HEXDIG>{8}(-<HEXDIG>{4}){3}-<HEXDIG>{12}"),
    // RFC 3986, appendix A.
    ("uri", "<scheme>:(<rooted-path>|<pchar>+<path-abempty>)?<query-and-fragment>"),
    ("uri-reference", "(<uri>|<relative-ref>)"),
    ("relative-ref", "(<rooted-path>|<segment-nz-nc><path-abempty>)?<query-and-fragment>"),
    ("scheme", r"[A-Za-z][A-Za-z\d+.-]*"),
    ("rooted-path", "(//<authority><path-abempty>|/(<pchar>+<path-abempty>)?)"),
    ("authority", r"(([<plain-chars>:]|<pct-encoded>)*@)?<host>(:\d*)?"),
    ("host", r"(\[(<ipv6>|v<HEXDIG>+\.[<plain-chars>:]+)\]|<reg-name>)"),
    ("reg-name", "([<plain-chars>]|<pct-encoded>)*"),
    ("path-abempty", "(/<pchar>*)*"),
    ("segment-nz-nc", "([<plain-chars>@]|<pct-encoded>)+"),
    ("pchar", "([<plain-chars>:@]|<pct-encoded>)"),
    ("query-and-fragment", r"(\?<query>)?(#<query>)?"),
    ("query", "([<plain-chars>:@/?]|<pct-encoded>)*"),
    ("plain-chars", "<unreserved-chars><sub-delims-chars>"),
    ("unreserved-chars", r"\w\-.~"),
    ("sub-delims-chars", "!$&'()*+,;="),
    ("pct-encoded", "%<HEXDIG>{2}"),
    // RFC 6570, section 2. The few code points that `ucschar` and `iprivate` leave out are taken too.
    ("uri-template", r"(<literals>|<pct-encoded>|\{[+#./;?&=,!@|]?<varspec>(,<varspec>)*\})*"),
    ("literals", r"[<ascii-literal-chars>\u{a0}-\u{10fffd}]"),
    ("ascii-literal-chars", r"!#$&(-;=?-\[\]_a-z~"),
    ("varspec", r"<varchar>(\.?<varchar>)*(:[1-9]\d{0,3}|\*)?"),
    ("varchar", r"(\w|<pct-encoded>)"),
    // RFC 6901, section 3, and draft-handrews-relative-json-pointer-01.
    ("json-pointer", "(/(<unescaped>|~[01])*)*"),
    ("unescaped", "[^/~]"),
    ("relative-json-pointer", r"(0|[1-9]\d*)(#|<json-pointer>)"),
];

/// The rules that change inside a JSON string (RFC 8259, section 7), with only the escapes that it needs.
pub(super) const IN_JSON: &[Rule] = &[
    ("DQUOTE", r#"\\""#),
    ("quoted-pair", r#"\\\\(<qtext>|\\["\\])"#),
    ("unescaped", r#"[^\0-\x1f"\\/~]|\\(["\\/bfnrt]|u00[01]<HEXDIG>)"#),
];
