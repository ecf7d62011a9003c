//! The case: the file that the command reads and the example in the gallery.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::Fault;
use crate::tree::Node;
use crate::{Observation, Output, Route};

/// The newest case format that is read, and the one that is written.
const VERSION: u64 = 1;

/// The release of vLLM that a case or link means if it names none. This never changes.
pub(crate) const UNNAMED_RELEASE: &str = "0.35";

/// The keys of `server` that say which server it is. At most one is set.
const SERVERS: [&str; 3] = ["vllm", "sglang", "other"];

/// A request, the server that receives it, and outputs to check. To read one, use [`Document`](crate::Document).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    pub name: Option<String>,
    /// A sentence on what the case shows.
    pub about: Option<String>,
    #[serde(default)]
    pub route: Route,
    /// That route's body; always an object.
    pub request: Value,
    /// Settings named after vLLM's flags; always an object.
    pub server: Value,
    /// A hub name, a file or folder, `bytes`, or an [`Upload`].
    pub tokenizer: Option<String>,
    /// [`Case::observations`] has the rest of what the case says of each.
    pub outputs: Vec<Output>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    observations: Vec<Observation>,
}

impl Case {
    /// A case of this request on a server with default settings.
    pub fn new(request: Value) -> Self {
        let (route, server, outputs, observations) = (Route::Chat, json!({}), Vec::new(), Vec::new());
        Self { name: None, about: None, route, request, server, tokenizer: None, outputs, observations }
    }

    /// Each of `outputs`, with how it ended and what the client got. One that was since replaced comes bare.
    pub fn observations(&self) -> Vec<Observation> {
        let observation = |(index, output): (usize, &Output)| {
            let known = self.observations.get(index).filter(|known| known.output == *output);
            known.cloned().unwrap_or_else(|| output.clone().into())
        };
        self.outputs.iter().enumerate().map(observation).collect()
    }

    /// Replaces `outputs`.
    pub fn set_observations(&mut self, observations: Vec<Observation>) {
        self.outputs = observations.iter().map(|observation| observation.output.clone()).collect();
        let is_bare = |observation: &Observation| *observation == observation.output.clone().into();
        self.observations = if observations.iter().all(is_bare) { Vec::new() } else { observations };
    }

    /// The case in the current file format.
    pub fn to_json(&self) -> Value {
        let fields = [
            ("version", VERSION.into()),
            ("name", self.name.clone().into()),
            ("about", self.about.clone().into()),
            ("route", json!(Some(self.route).filter(|route| *route != Route::Chat))),
            ("request", self.request.clone()),
            ("server", self.server.clone()),
            ("tokenizer", self.tokenizer.clone().into()),
            ("outputs", json!(self.observations())),
        ];
        let present = fields.into_iter().filter(|(_, value)| !value.is_null());
        present.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into()
    }

    /// Reads a case file's object. Also returns the request's node.
    pub(crate) fn read(mut root: Node) -> Result<(Self, Node), Fault> {
        check_version(&root)?;
        let request = root.take("request").ok_or_else(|| Fault::new(root.span.clone(), "a case needs a `request`"))?;
        if !request.is_object() {
            return Err(Fault::new(request.span, "`request` must be an object: the body that is sent to the server"));
        }
        let mut case = Self::new(request.to_value());
        let field = |key| root.get(key).filter(|node| !node.is_null());
        let wrong = |node: &Node, message: &str| Fault::new(node.span.clone(), message);
        case.name = root.text_of("name").map(str::to_owned);
        case.about = root.text_of("about").map(str::to_owned);
        if let Some(route) = field("route") {
            case.route = route.as_str().unwrap_or_default().parse().map_err(|message| wrong(route, message))?;
        }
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
            let read = |item: &Node| Observation::from_value(&item.to_value()).map_err(|message| wrong(item, &message));
            case.set_observations(items.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat());
        } else if let Some(Ok(seen)) = field("response").map(|node| Observation::from_value(&node.to_value())) {
            case.set_observations(seen);
        }
        Ok((case, request))
    }
}

/// Writes into a `server` object the release that it means, unless it names one. Whatever saves a new case or link
/// calls this first.
pub fn name_release(server: &mut Value) {
    let names_none = SERVERS.iter().all(|key| server[key].is_null());
    if names_none && (server.is_object() || server.is_null()) {
        server["vllm"] = UNNAMED_RELEASE.into();
    }
}

/// Lays `settings` over a `server` object. If they name a server, they replace the one that it named.
pub fn override_settings(server: &mut Value, settings: &Value) {
    let (Some(server), Some(settings)) = (server.as_object_mut(), settings.as_object()) else { return };
    if SERVERS.iter().any(|key| settings.get(*key).is_some_and(|release| !release.is_null())) {
        server.retain(|key, _| !SERVERS.contains(&key.as_str()) || settings.contains_key(key));
    }
    server.extend(settings.clone());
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
