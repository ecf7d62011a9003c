//! Permalinks: `#v1=` and then JSON, compressed with zlib and written in URL-safe Base64.
//!
//! zlib's checksum tells a whole link from one that a chat program has cut off.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::limits::{MAX_LINK_BYTES, MAX_TEXT_BYTES, megabytes};
use crate::{Document, Observation, Output, ReadError, Reader, Route, Source, name_release, override_settings, secret};

const VERSION: u32 = 1;

/// Everything that a link restores. It has no field for an endpoint or a key.
///
/// It also serializes as the JSON within a link, and reads that of a [`Permalink`](crate::Permalink).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Link {
    /// The request as it was typed, in any form. It need not be readable.
    pub text: String,
    /// The route that `text` is sent to. Links made before there were routes mean the chat route.
    #[serde(skip_serializing_if = "is_chat")]
    pub route: Route,
    /// An object of settings, or null.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub server: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokenizer: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Observation>,
    /// The index of the selected output.
    pub output: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// The name of the open view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<String>,
    /// Whatever else the page restores, under names of its own.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub page: Map<String, Value>,
}

fn is_chat(route: &Route) -> bool {
    *route == Route::Chat
}

/// Why a link cannot be made or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    #[error("this address holds no case: a Maskscope link ends in `#v1=` and a long code")]
    NotALink,
    #[error("this link has version {0}, and this Maskscope reads version {VERSION}; update Maskscope")]
    LaterVersion(u32),
    #[error("this link is cut off or was changed; copy it again in full, or ask for the case file")]
    Damaged,
    #[error("the link has {0} characters, and the limit is {MAX_LINK_BYTES}; share a case file instead")]
    TooLong(usize),
    #[error("the case in the link has more than {}, which is the limit", megabytes(MAX_TEXT_BYTES))]
    TooLarge,
}

impl Link {
    /// A link to a document's case, at its first output. It names the server's release.
    pub fn of(document: &Document) -> Self {
        let case = document.case();
        let (text, mut server, tokenizer) = (document.request_text(), case.server.clone(), case.tokenizer.clone());
        name_release(&mut server);
        Self { text, route: case.route, server, tokenizer, outputs: case.observations(), ..Self::default() }
    }

    /// Whether `text` is meant as a link: an address, or a fragment with or without its `#`.
    pub fn is_link(text: &str) -> bool {
        let text = text.trim().trim_start_matches(['\u{feff}', '<']);
        let is_fragment =
            versioned(text.strip_prefix('#').unwrap_or(text)).is_some_and(|(_, code)| !code.contains(['{', '[', '.']));
        is_fragment || ["http://", "https://", "file://"].iter().any(|scheme| text.starts_with(scheme))
    }

    /// Reads a whole address, or its fragment with or without the `#`.
    pub fn parse(link: &str) -> Result<Self, LinkError> {
        let fragment = link.split_once('#').map_or(link.trim(), |(_, fragment)| fragment);
        let (version, code) = versioned(fragment).ok_or(LinkError::NotALink)?;
        if version > VERSION {
            return Err(LinkError::LaterVersion(version));
        }
        // Mail wraps long lines, and a link is often copied with the punctuation that follows it.
        let code: String = code.split_whitespace().collect();
        let code = code.trim_end_matches(['>', ')', '.', ',', '"', '\'']);
        if code.len() > MAX_LINK_BYTES {
            return Err(LinkError::TooLong(code.len()));
        }
        let packed = URL_SAFE_NO_PAD.decode(code).map_err(|_| LinkError::Damaged)?;
        let mut json = Vec::new();
        let mut decoder = ZlibDecoder::new(&packed[..]).take(MAX_TEXT_BYTES as u64 + 1);
        decoder.read_to_end(&mut json).map_err(|_| LinkError::Damaged)?;
        if json.len() > MAX_TEXT_BYTES {
            return Err(LinkError::TooLarge);
        }
        serde_json::from_slice(&json).map_err(|_| LinkError::Damaged)
    }

    /// The address's part after `#`, made from [`Link::redacted`].
    pub fn fragment(&self) -> Result<String, LinkError> {
        let json = serde_json::to_vec(&self.redacted()).map_err(|_| LinkError::Damaged)?;
        if json.len() > MAX_TEXT_BYTES {
            return Err(LinkError::TooLarge);
        }
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        let packed = encoder.write_all(&json).and_then(|()| encoder.finish()).map_err(|_| LinkError::Damaged)?;
        let code = URL_SAFE_NO_PAD.encode(packed);
        if code.len() > MAX_LINK_BYTES {
            return Err(LinkError::TooLong(code.len()));
        }
        Ok(format!("v{VERSION}={code}"))
    }

    /// The link on the playground at `page`. A query or fragment of `page` is dropped.
    pub fn url(&self, page: &str) -> Result<String, LinkError> {
        Ok(format!("{}#{}", page.split(['#', '?']).next().unwrap_or(page), self.fragment()?))
    }

    /// This link without any key. If it differs from `self`, a key was found.
    pub fn redacted(&self) -> Self {
        let mut link = Self { text: secret::redact(&self.text), ..self.clone() };
        if let Some(server) = link.server.as_object_mut() {
            server.retain(|name, _| !secret::is_secret_name(name));
        }
        for text in link.outputs.iter_mut().flat_map(texts) {
            *text = secret::redact_known(text);
        }
        link
    }

    /// The link's case. The link's own settings win over any in its text. An error points into `text`.
    pub fn document(&self) -> Result<Document, ReadError> {
        let mut document = Reader::default().on(self.route).document(&self.text)?;
        let case = document.case_mut();
        override_settings(&mut case.server, &self.server);
        case.tokenizer = self.tokenizer.clone().or(case.tokenizer.take());
        if !self.outputs.is_empty() {
            case.set_observations(self.outputs.clone());
        }
        Ok(document)
    }
}

/// Every text in an observation.
fn texts(observation: &mut Observation) -> Vec<&mut String> {
    let (mut texts, mut replies) = (Vec::new(), Vec::new());
    match &mut observation.output {
        Output::Text(text) => texts.push(text),
        Output::TokenIds(_) => {}
        Output::Reply(reply) => replies.push(reply),
    }
    match &mut observation.source {
        Source::Response(response) => {
            replies.push(&mut response.reply);
            texts.extend(response.error.as_mut().map(|error| &mut error.message));
        }
        Source::Error(error) => texts.push(&mut error.message),
        Source::Model | Source::Log => {}
    }
    for reply in replies {
        texts.extend(reply.calls.iter_mut().map(|call| &mut call.arguments));
        texts.extend([&mut reply.content, &mut reply.reasoning]);
    }
    texts
}

fn versioned(fragment: &str) -> Option<(u32, &str)> {
    let (version, code) = fragment.strip_prefix('v')?.split_once('=')?;
    Some((version.parse().ok()?, code))
}
