//! Where XGrammar's masks show that its formats are not the RFCs'.

use super::Rule;

#[cfg_attr(not(test), expect(dead_code, reason = "the tests hold the manual and the rule to the name and the example"))]
pub(super) struct FormatDeparture {
    pub(super) name: &'static str,
    /// What takes the place of a standard rule.
    pub(super) rule: Rule,
    /// A format, and a text on which the standard and XGrammar disagree.
    pub(super) example: (&'static str, &'static str),
}

const fn departure(name: &'static str, rule: Rule, example: (&'static str, &'static str)) -> FormatDeparture {
    FormatDeparture { name, rule, example }
}

pub(super) const DEPARTURES: &[FormatDeparture] = &[
    departure("every-month-has-31-days", ("month-and-day", r"<month>-(0[1-9]|[12]\d|3[01])"), ("date", "2025-02-31")),
    departure("capital-t-only", ("T", "T"), ("date-time", "2025-01-01t12:00:00Z")),
    departure("capital-z-only", ("Z", "Z"), ("time", "12:00:00z")),
    departure("no-address-literal", ("mail-host", "<domain>"), ("email", "a@[192.0.2.1]")),
    departure("no-later-label-of-one", ("domain", r"<sub-domain>(\.[A-Za-z\d]<ldh-str>)*"), ("email", "a@mail.x.org")),
    departure("lower-case-hostname", ("let-dig-chars", r"a-z\d"), ("hostname", "Example.org")),
    departure(
        "label-of-any-length",
        ("label", "[<let-dig-chars>]([<let-dig-chars>-]*[<let-dig-chars>])?"),
        ("hostname", "sixty-four-characters-in-one-label-is-one-more-than-dns-can-hold"),
    ),
    departure(
        "ipv4-after-few-prefixes",
        ("before-ipv4", "(::(ffff(:0{1,4})?:)?|(<h16>:){1,4}:)"),
        ("ipv6", "0:0:0:0:0:ffff:192.0.2.1"),
    ),
    departure("zero-before-one-digit", ("dec-octet", r"(1?\d?\d|2[0-4]\d|25[0-5])"), ("ipv6", "::192.0.2.01")),
    departure("no-digit-in-scheme", ("scheme", "[A-Za-z][A-Za-z+.-]*"), ("uri", "s3://bucket/key")),
    departure("no-ip-literal", ("host", "<reg-name>"), ("uri", "http://[2001:db8::1]/")),
    departure("relative-only", ("uri-reference", "<relative-ref>"), ("uri-reference", "https://example.org/")),
    departure("ascii-template", ("literals", "[<ascii-literal-chars>]"), ("uri-template", "/café/{id}")),
];

/// Before 0.2.9 an address's quotes are escaped as for JSON and nothing else is, wherever the string stands.
pub(super) const UNESCAPED_FORMATS: &[Rule] = &[("DQUOTE", r#"\\""#), ("unescaped", r"[\0-.0-}]|[\x7f-\u{10ffff}]")];
