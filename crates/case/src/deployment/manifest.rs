//! Compose files, Kubernetes manifests, Helm values and `--config` files.
//!
//! Every chart names its values in its own way, so this goes by what keys are called, at any depth.

use super::command::{in_container, script};
use super::launch::{Arg, Launch};
use super::program::{Program, file_name};
use super::{Deployment, settings};
use crate::error::Fault;
use crate::tree::Node;

/// Keys whose children are each a container or a model of its own.
const SERVER_LISTS: [&str; 3] = ["services", "containers", "model_spec"];

/// Keys under which no server is started.
const SKIPPED: [&str; 8] = [
    "init_containers",
    "init_container",
    "healthcheck",
    "liveness_probe",
    "readiness_probe",
    "startup_probe",
    "lifecycle",
    "router_spec",
];

/// Keys that hold the words of a command, in the order in which they are joined. So does any other `…_args`.
const WORDS: [&str; 6] = ["entrypoint", "command", "custom_command", "run", "args", "arguments"];

/// Whether a JSON value describes a deployment, not a request.
pub(crate) fn is_manifest(root: &Node) -> bool {
    let is_flag = |node: &Node| node.as_str().is_some_and(settings::is_telling);
    (root.has("apiVersion") && root.has("kind")) || root.items().is_some_and(|words| words.iter().any(is_flag))
}

/// `parse` reads the YAML in a ConfigMap's entry.
pub(crate) fn from_documents(
    documents: &[Node],
    parse: impl Fn(&str) -> Option<Node>,
) -> Result<Option<Deployment>, Fault> {
    let mut launches = Vec::new();
    let mut source = "Helm values";
    for root in documents {
        let mut servers = Vec::new();
        find_servers(root, &mut servers);
        if root.has("apiVersion") || root.has("services") {
            source = if root.has("services") { "a Compose file" } else { "a Kubernetes manifest" };
        } else if is_config(root) {
            let mut launch = Launch::default();
            launch.add_members(root);
            launches.push(launch);
            source = "a --config file";
            continue;
        }
        let listed: Vec<_> = servers.into_iter().flat_map(|server| read_server(server, documents)).collect();
        let is_alone = listed.is_empty() && !root.has("services") && root.text_of("kind") != Some("ConfigMap");
        launches.extend(if is_alone { read_server(root, documents) } else { listed });
    }
    for launch in &mut launches {
        let path = launch.flags.iter().find(|flag| flag.name == "config").and_then(|flag| flag.value.as_str());
        let in_map = path.and_then(|path| documents.iter().find_map(|root| root.get("data")?.text_of(file_name(path))));
        if let Some(config) = in_map.and_then(&parse) {
            launch.add_config(&config);
        }
    }
    super::choose(launches, Some(source))
}

/// A `--config` file has flags for keys, and nothing of a container.
fn is_config(root: &Node) -> bool {
    let names = || root.members().iter().map(|(key, _)| key.replace('-', "_"));
    names().any(|name| settings::is_setting(&name) || ["model", "model_path"].contains(&name.as_str()))
        && !names().any(|name| {
            name.contains(char::is_uppercase) || holds_words(&name) || holds_variables(&name) || name == "image"
        })
        && !root.has("messages")
        && !root.has("tools")
}

fn find_servers<'a>(node: &'a Node, servers: &mut Vec<&'a Node>) {
    node.items().unwrap_or_default().iter().for_each(|item| find_servers(item, servers));
    for (key, child) in node.members() {
        if SERVER_LISTS.contains(&snake_case(key).as_str()) {
            servers.extend(child.children());
        } else {
            find_servers(child, servers);
        }
    }
}

/// What a container's or a chart's values say, before its command is read.
#[derive(Default)]
struct Values {
    launch: Launch,
    image: Option<String>,
    /// Each with its key's place in [`WORDS`].
    words: Vec<(usize, Arg)>,
    /// Where more variables come from: the key, and the name of a ConfigMap if it is one.
    sources: Vec<(String, Option<String>)>,
}

fn read_server(root: &Node, documents: &[Node]) -> Vec<Launch> {
    let mut values = Values::default();
    match root.items() {
        Some(items) if items.iter().all(|item| !item.is_object()) => values.add_words(0, root),
        _ => values.gather(root),
    }
    let Values { mut launch, image, mut words, sources } = values;
    for (key, name) in sources {
        let is_named = |root: &&Node| {
            root.text_of("kind") == Some("ConfigMap")
                && root.get("metadata").and_then(|it| it.text_of("name")) == name.as_deref()
        };
        let Some(data) = documents.iter().find(is_named).and_then(|map| map.get("data")) else {
            launch.notes.push(format!("The variables of `{key}` are not here, and were not read."));
            continue;
        };
        // The container's own `env` wins.
        for (name, value) in data.members() {
            if !launch.variables.contains_key(name.as_str()) {
                launch.assign(&format!("{name}={}", value.plain_text()));
            }
        }
    }
    launch.notes.dedup();
    image.iter().for_each(|image| launch.set_image(image));
    words.sort_by_key(|(order, _)| *order);
    let words: Vec<_> = words.into_iter().map(|(_, word)| word).collect();
    if launch.flags.iter().any(|flag| settings::is_setting(&flag.name)) {
        launch.program.get_or_insert(Program::Vllm);
    }
    in_container(&words, launch)
}

impl Values {
    fn gather(&mut self, node: &Node) {
        node.items().unwrap_or_default().iter().for_each(|item| self.gather(item));
        if let Some(name) = ["repository", "image"].iter().find_map(|key| node.text_of(key)) {
            let tag =
                ["tag", "imageTag", "version"].iter().find_map(|key| node.get(key)).filter(|_| !name.contains(':'));
            let image = tag.map_or(name.to_owned(), |tag| format!("{name}:{}", tag.plain_text()));
            if self.image.as_deref().and_then(Program::of_image).is_none() {
                self.image = Some(image);
            }
        }
        for (key, child) in node.members().iter().filter(|(_, child)| !child.is_null()) {
            let name = snake_case(key);
            match name.as_str() {
                _ if SKIPPED.contains(&name.as_str()) => {}
                "env_file" | "env_from" => {
                    let map = |source: &Node| Some(source.get("configMapRef")?.text_of("name")?.to_owned());
                    let sources = child.items().unwrap_or(std::slice::from_ref(child));
                    self.sources.extend(sources.iter().rev().map(|source| (key.to_string(), map(source))));
                }
                _ if holds_variables(&name) => self.add_variables(child),
                _ if holds_words(&name) && child.is_object() => self.launch.add_members(child),
                _ if holds_words(&name) => {
                    self.add_words(WORDS.iter().position(|key| *key == name).unwrap_or(WORDS.len()), child)
                }
                "enable_tool" => self.launch.add("enable_auto_tool_choice", child.to_value(), &child.span),
                "model" | "model_url" | "model_id" | "model_name" if child.as_str().is_some() => {
                    self.launch.add("model", child.to_value(), &child.span);
                }
                _ if settings::is_setting(&name) => self.launch.add(&name, child.to_value(), &child.span),
                _ => self.gather(child),
            }
        }
    }

    fn add_words(&mut self, order: usize, node: &Node) {
        let arg = |node: &Node| Arg { text: node.plain_text(), span: node.span.clone() };
        let words = match node.items() {
            // Charts often take a flag and its value as one item.
            Some(items) => items
                .iter()
                .map(arg)
                .flat_map(|word| if is_flag_with_value(&word.text) { script(&word).concat() } else { vec![word] })
                .collect(),
            None => script(&arg(node)).concat(),
        };
        self.words.extend(words.into_iter().map(|word: Arg| (order, word)));
    }

    /// Compose has a mapping or a list of `NAME=value`, and Kubernetes a list of `name` and `value`.
    fn add_variables(&mut self, node: &Node) {
        for (name, value) in node.members() {
            self.launch.assign(&format!("{name}={}", value.plain_text()));
        }
        for item in node.items().unwrap_or_default() {
            // A value from a Secret stands for itself, as a variable that is not set.
            let value = |name| item.get("value").map_or(format!("$({name})"), Node::plain_text);
            self.launch
                .assign(&item.text_of("name").map_or(item.plain_text(), |name| format!("{name}={}", value(name))));
        }
    }
}

fn is_flag_with_value(word: &str) -> bool {
    word.starts_with("--")
        && word.split_once(' ').is_some_and(|(flag, value)| !flag.contains('=') && !value.starts_with('{'))
}

fn holds_words(name: &str) -> bool {
    WORDS.contains(&name) || name.ends_with("_args") || name.ends_with("_flags")
}

fn holds_variables(name: &str) -> bool {
    ["env", "envs", "environment", "env_vars"].contains(&name.trim_start_matches("extra_"))
}

/// `model_url` from `modelURL` or `model-url`.
fn snake_case(key: &str) -> String {
    let mut name = String::new();
    for (before, letter) in std::iter::once('_').chain(key.chars()).zip(key.chars()) {
        name.extend((letter.is_ascii_uppercase() && before.is_ascii_lowercase()).then_some('_'));
        name.push(if letter == '-' { '_' } else { letter.to_ascii_lowercase() });
    }
    name
}
