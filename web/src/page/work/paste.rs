//! Puts each part of a pasted text or an opened file where it belongs, and says what became of it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::limits::MAX_TEXT_BYTES;
use maskscope_case::{Document, Link, LinkError, Observation, Source, read_cases};
use maskscope_vocab::{BUILTIN_NAME, hub};
use maskscope_web::queries::case::{Pasted, ReadYaml};
use serde_json::Value;
use web_sys::File;

use super::{Saved, Workbench};
use crate::glue;
use crate::state::text_output;
use crate::ui::counted;

impl Workbench {
    /// Deals with text that is pasted over the whole request, or into it. Says whether it should stay out of the editor.
    pub(crate) fn paste(self, text: &str, replaces_all: bool) -> bool {
        if Link::is_link(text) && Link::parse(text) != Err(LinkError::NotALink) {
            self.open_link(text);
            return true;
        }
        if self.take_reply(text) {
            return true;
        }
        let (pasted, model) = match Document::parse(text) {
            Ok(document) => (Pasted::of(&document), document.case().request["model"].as_str().map(str::to_owned)),
            Err(error) => return error.needs_yaml.then(|| self.take_yaml(text)).is_some(),
        };
        let stays_out = pasted.is_case || !pasted.has_request;
        if pasted.is_case {
            self.open_case(pasted);
        } else {
            if replaces_all && pasted.has_request {
                self.leave_request(model);
            }
            self.take_extras(pasted);
        }
        stays_out
    }

    /// Reads a deployment alone. The error says why it is none.
    pub(crate) async fn take_deployment(self, text: String) -> Result<(), String> {
        let pasted = match Document::parse(&text) {
            Ok(document) => Pasted::of(&document),
            Err(error) if error.needs_yaml => self.app.engine.ask(ReadYaml(text)).await.map_err(|failure| failure.0)?,
            Err(error) if text.contains("vllm") || text.contains("sglang") => return Err(error.to_string()),
            Err(_) => return Err(NO_DEPLOYMENT.to_owned()),
        };
        pasted.deployment.is_some().then(|| self.take_extras(pasted)).ok_or_else(|| NO_DEPLOYMENT.to_owned())
    }

    fn take_yaml(self, text: &str) {
        let pasted = self.app.engine.ask(ReadYaml(text.to_owned()));
        spawn_local(async move {
            match pasted.await {
                Ok(pasted) if pasted.has_request => self.open_request(pasted),
                Ok(pasted) => self.take_extras(pasted),
                Err(failure) => self.app.notices.error(&format!("the YAML was not read: {}", failure.0)),
            }
        });
    }

    /// Adds a response, an error or a log to the outputs, and says whether the text was one.
    fn take_reply(self, text: &str) -> bool {
        let seen = Observation::parse(text).unwrap_or_default();
        let Some(first) = seen.first().filter(|first| first.source != Source::Model) else { return false };
        // A log may also say how the server was started, and may say nothing else.
        let started = first.log().and_then(|log| Document::parse(log).ok()).map(|document| Pasted::of(&document));
        match started {
            Some(mut pasted) => {
                pasted.link.outputs = if text.contains("ERROR") { seen } else { Vec::new() };
                self.take_extras(pasted);
            }
            None => {
                self.app.notices.tell(format!("Added it as {}.", counted(seen.len(), "output")));
                self.add_outputs(seen);
            }
        }
        true
    }

    /// They take the place of an empty output.
    pub(crate) fn add_outputs(self, outputs: Vec<Observation>) {
        if !outputs.is_empty() {
            self.app.outputs.write().retain(|output| *output != text_output(""));
            outputs.into_iter().for_each(|output| self.app.add_output(output));
        }
    }

    /// An example's outputs and template would be blamed on the request that takes its place, so they go with it.
    fn leave_request(self, model: Option<String>) {
        let app = self.app;
        app.set_setting("route", Value::Null);
        let Some(example) = untrack(|| app.example()).filter(|example| example.work.text == *app.text.read_untracked())
        else {
            return;
        };
        app.outputs.update(|outputs| {
            outputs.retain(|output| !example.work.outputs.contains(output));
            outputs.extend(outputs.is_empty().then(|| text_output("")));
        });
        app.select_output(0);
        // The example's tokenizer brings a template too, which is not that of another model.
        let name = app.tokenizer.name.get_untracked();
        if example.work.tokenizer.as_ref().is_none_or(|own| *own == name) && model.is_some_and(|model| model != name) {
            app.tokenizer.name.set(BUILTIN_NAME.to_owned());
        }
        if app.server.read_untracked()["chat_template"] == example.work.server["chat_template"] {
            app.set_setting("chat_template", Value::Null);
        }
    }

    /// Takes what came with a request or in its place: a deployment's settings and model, and outputs.
    fn take_extras(self, Pasted { link, deployment, mut account, .. }: Pasted) {
        let app = self.app;
        self.add_outputs(link.outputs);
        let Some(mut server) = deployment else { return };
        let before = app.server.get_untracked();
        let names_server = ["vllm", "sglang", "other"].iter().any(|key| !server[key].is_null());
        for key in ["route"].into_iter().chain((!names_server).then_some("vllm")).filter(|key| !before[key].is_null()) {
            server[key] = before[key].clone();
        }
        app.server.set(server);
        match link.tokenizer {
            Some(name) if hub::is_name(&name) => app.tokenizer.name.set(name),
            Some(path) => account += &format!(" The page cannot open `{path}`, so the tokenizer stays."),
            None => {}
        }
        app.notices.hold(account);
    }

    fn open_case(self, Pasted { link, about, .. }: Pasted) {
        self.open(Saved { lesson: about, work: link, ..Saved::default() });
    }

    /// A request alone says nothing of the server, so the settings stay.
    fn open_request(self, pasted: Pasted) {
        self.open_blank();
        self.app.text.set(pasted.link.text.replace("\r\n", "\n"));
        self.take_extras(pasted);
    }

    /// Opens case files, requests, deployments and replies. Files that are named as a tokenizer's go to the tokenizer.
    pub(crate) fn open_files(self, files: Vec<File>) {
        let app = self.app;
        let tokenizer_files = [hub::VOCABULARY_FILES, hub::CONFIG_FILES, hub::TEMPLATE_FILES].concat();
        if files.iter().any(|file| tokenizer_files.contains(&&*file.name())) {
            return app.tokenizer.upload(files);
        }
        spawn_local(async move {
            let mut texts = Vec::new();
            for file in files {
                texts.push((file.name(), read(&file).await));
            }
            // A request opens a new case, which the other files then join.
            let has_request =
                |text: &String| Document::parse(text).is_ok_and(|document| Pasted::of(&document).has_request);
            let (requests, others): (Vec<_>, Vec<_>) =
                texts.into_iter().partition(|(_, text)| text.as_ref().is_ok_and(has_request));
            for (name, text) in requests.into_iter().chain(others) {
                if let Err(message) = text.and_then(|text| untrack(|| self.open_text(&text))) {
                    app.notices.error(&format!("`{name}` was not opened: {message}"));
                }
            }
        });
    }

    fn open_text(self, text: &str) -> Result<(), String> {
        if crate::views::live::is_comparison(text) {
            return Err("it is a comparison, which opens under Live".to_owned());
        }
        if self.take_reply(text) {
            return Ok(());
        }
        let cases = match read_cases(text) {
            Err(error) if error.needs_yaml => {
                self.take_yaml(text);
                return Ok(());
            }
            cases => cases.map_err(|error| error.to_string())?,
        };
        let count = cases.len();
        let pasted = Pasted::of(&cases.into_iter().next().ok_or("it is empty")?.map_err(|error| error.to_string())?);
        match (pasted.is_case || Link::is_link(text), pasted.has_request) {
            (true, _) => self.open_case(pasted),
            (false, true) => self.open_request(pasted),
            (false, false) => self.take_extras(pasted),
        }
        if count > 1 {
            self.app.notices.hold(format!("Opened the first of the file's {}.", counted(count, "case")));
        }
        Ok(())
    }
}

const NO_DEPLOYMENT: &str = "this is not a `vllm serve` command, nor any other deployment";

async fn read(file: &File) -> Result<String, String> {
    if file.size() > MAX_TEXT_BYTES as f64 {
        return Err(format!("it is over the limit of {} MB", MAX_TEXT_BYTES >> 20));
    }
    glue::read_text(file).await
}
