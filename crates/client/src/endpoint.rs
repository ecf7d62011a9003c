//! A server's address and key, as people type them.

use std::fmt;
use std::net::IpAddr;

use http::Uri;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fault, FaultKind};

/// Routes that people paste along with the address, longest first.
const PASTED_ROUTES: [&str; 6] =
    ["/v1/chat/completions", "/v1/completions", "/v1/responses", "/v1/messages", "/v1/models", "/v1"];

/// The root of a vLLM server. It holds no credentials, so it is safe to print and to store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    root: String,
    loopback: bool,
}

impl Endpoint {
    /// Reads an address, with or without its scheme and the `/v1` that OpenAI clients want.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        // The text is never echoed, since a mistyped address may hold a secret.
        let refuse = |message: &str| {
            Fault::new(FaultKind::Input, message, "Give the server's root, such as http://localhost:8000.")
        };
        let text = text.trim();
        if text.is_empty() {
            return Err(refuse("The server's address is empty."));
        }
        let absolute = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let uri: Uri = absolute.parse().map_err(|_| refuse("The server's address is not a URL."))?;
        let scheme = uri.scheme_str().unwrap_or_default().to_ascii_lowercase();
        let Some(authority) = uri.authority().filter(|_| scheme == "http" || scheme == "https") else {
            return Err(refuse("The server's address must start with http:// or https://."));
        };
        if authority.as_str().contains('@') || uri.query().is_some() {
            return Err(refuse("The address holds a password or a query, which would be saved with the results."));
        }
        let host = authority.host().to_ascii_lowercase();
        if host.is_empty() || (authority.as_str().len() > host.len() && authority.port_u16().is_none()) {
            return Err(refuse("The server's address has no valid host and port."));
        }
        let path = uri.path().trim_end_matches('/');
        let path = PASTED_ROUTES.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path);
        let loopback = host == "localhost"
            || host.ends_with(".localhost")
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        Ok(Self { root: format!("{scheme}://{}{path}", authority.as_str().to_ascii_lowercase()), loopback })
    }

    /// The URL of a route such as `/v1/models`.
    pub fn url(&self, route: &str) -> String {
        format!("{}{route}", self.root)
    }

    pub fn is_loopback(&self) -> bool {
        self.loopback
    }

    /// Whether browsers forbid a page at `origin` to call this server. They exempt loopback addresses.
    pub(crate) fn is_mixed_content_for(&self, origin: &str) -> bool {
        origin.starts_with("https://") && self.root.starts_with("http://") && !self.loopback
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)
    }
}

/// The server's `--api-key`, or none if blank. It serializes only so that a page can hand it to its worker.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ApiKey(String);

impl ApiKey {
    pub fn new(typed: &str) -> Self {
        let typed = typed.trim();
        Self(typed.strip_prefix("Bearer ").unwrap_or(typed).trim().to_owned())
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.0.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            return Ok(());
        }
        Err(Fault::new(
            FaultKind::Input,
            "The key holds a line break or another character that a header cannot carry.",
            "Copy the key again, without anything around it.",
        ))
    }

    pub(crate) fn header(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| format!("Bearer {}", self.0))
    }

    /// Some gateways quote the key in their errors, and errors end up in result files.
    pub(crate) fn redact(&self, text: &str) -> String {
        if self.0.is_empty() {
            return text.to_owned();
        }
        // Writing JSON anew undoes escapes such as `\/`, which would hide the key.
        let text = text.parse::<Value>().map_or_else(|_| text.to_owned(), |json| json.to_string());
        text.replace(&self.0, "[key]")
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ApiKey(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_addresses_give_the_same_root() {
        for typed in ["localhost:8000", " HTTP://LocalHost:8000/ ", "localhost:8000/v1/", "localhost:8000/v1/models"] {
            assert_eq!(Endpoint::parse(typed).unwrap().url("/version"), "http://localhost:8000/version", "{typed}");
        }
        assert_eq!(Endpoint::parse("https://a.example/kimi/v1").unwrap().to_string(), "https://a.example/kimi");
    }

    #[test]
    fn bad_addresses_are_refused_without_being_echoed() {
        for typed in ["", "ftp://secret", "http://me:secret@a", "a/?key=secret", "secret:99999", "http://", "a secret"]
        {
            let fault = Endpoint::parse(typed).unwrap_err();
            assert!(!fault.to_string().contains("secret"), "{fault}");
        }
    }

    #[test]
    fn loopback_is_not_mixed_content() {
        let mixed = |url| Endpoint::parse(url).unwrap().is_mixed_content_for("https://page.example");
        assert!(mixed("http://gpu.example:8000"));
        assert!(!mixed("https://gpu.example") && !mixed("127.0.0.1:8000") && !mixed("http://[::1]:8000"));
    }

    #[test]
    fn keys_are_trimmed_checked_and_never_printed() {
        let key = ApiKey::new(" Bearer sk-1\n");
        assert_eq!(key.header().as_deref(), Some("Bearer sk-1"));
        assert!(!format!("{key:?}").contains("sk-1"));
        assert_eq!(ApiKey::new("a/b").redact(r#""not a\/b""#), r#""not [key]""#);
        assert!(ApiKey::new("a\r\nHost: b").check().is_err());
        assert_eq!(ApiKey::new("  ").header(), None);
    }
}
