//! The case: the file that the command reads and the example in the gallery.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::Fault;
use crate::output::{self, Output};
use crate::tree::Node;

/// The newest case format that is read, and the one that is written.
const VERSION: u64 = 1;

/// A request, the server that receives it, and outputs to check. To read one, use [`Document`](crate::Document).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    pub name: Option<String>,
    /// A sentence on what the case shows.
    pub about: Option<String>,
    /// A chat-completions body; always an object.
    pub request: Value,
    /// Settings named after vLLM's flags; always an object.
    pub server: Value,
    /// A hub name, a file or folder, `bytes`, or an [`Upload`].
    pub tokenizer: Option<String>,
    pub outputs: Vec<Output>,
}

impl Case {
    /// A case of this request on a server with default settings.
    pub fn new(request: Value) -> Self {
        Self { name: None, about: None, request, server: json!({}), tokenizer: None, outputs: Vec::new() }
    }

    /// The case in the current file format.
    pub fn to_json(&self) -> Value {
        let fields = [
            ("version", VERSION.into()),
            ("name", self.name.clone().into()),
            ("about", self.about.clone().into()),
            ("request", self.request.clone()),
            ("server", self.server.clone()),
            ("tokenizer", self.tokenizer.clone().into()),
            ("outputs", json!(self.outputs)),
        ];
        let present = fields.into_iter().filter(|(_, value)| !value.is_null());
        present.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into()
    }

    /// Reads a case file's object. Also returns the request's node.
    pub(crate) fn read(mut root: Node) -> Result<(Self, Node), Fault> {
        check_version(&root)?;
        let request = root.take("request").ok_or_else(|| Fault::new(root.span.clone(), "a case needs a `request`"))?;
        if !request.is_object() {
            return Err(Fault::new(request.span, "`request` must be an object: the body of a chat completion"));
        }
        let mut case = Self::new(request.to_value());
        let field = |key| root.get(key).filter(|node| !node.is_null());
        let wrong = |node: &Node, message: &str| Fault::new(node.span.clone(), message);
        case.name = root.text_of("name").map(str::to_owned);
        case.about = root.text_of("about").map(str::to_owned);
        if let Some(server) = field("server") {
            if !server.is_object() {
                return Err(wrong(server, "`server` must be an object, such as {\"tool_call_parser\": \"hermes\"}"));
            }
            case.server = server.to_value();
        }
        if let Some(tokenizer) = field("tokenizer") {
            let name = tokenizer.as_str().ok_or_else(|| wrong(tokenizer, "`tokenizer` must be a name or a path"))?;
            case.tokenizer = Some(name.to_owned());
        }
        if let Some(outputs) = field("outputs") {
            let items = outputs.items().ok_or_else(|| wrong(outputs, "`outputs` must be an array"))?;
            for item in items {
                case.outputs.extend(output::from_value(&item.to_value()).map_err(|message| wrong(item, &message))?);
            }
        }
        Ok((case, request))
    }
}

fn check_version(root: &Node) -> Result<(), Fault> {
    let Some(node) = root.get("version").filter(|node| !node.is_null()) else { return Ok(()) };
    let message = match node.to_value().as_f64() {
        Some(version) if version == VERSION as f64 => return Ok(()),
        Some(version) if version > VERSION as f64 => {
            format!("this case has version {version}, and this Maskscope reads version {VERSION}; update Maskscope")
        }
        _ => format!("`version` must be the number {VERSION}"),
    };
    Err(Fault::new(node.span.clone(), message))
}

/// A tokenizer that came from the user's own files. A case or link cannot hold it, so it names it as
/// `sha256:HASH:NAME`, and whoever opens the case is asked for the same files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    /// The vocabulary's fingerprint, in hexadecimal.
    pub sha256: String,
    /// The file's name, as a reminder.
    pub name: String,
}

impl Upload {
    /// The upload that a case's `tokenizer` names, if it names one.
    pub fn parse(tokenizer: &str) -> Option<Self> {
        let rest = tokenizer.strip_prefix("sha256:")?;
        let (sha256, name) = rest.split_once(':').unwrap_or((rest, ""));
        Some(Self { sha256: sha256.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Upload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sha256:{}:{}", self.sha256, self.name)
    }
}
