//! The server's settings, named after vLLM's flags.

use leptos::prelude::*;
use maskscope_case::{Document, Form, Output};
use maskscope_serving::{Parser, StrictLevel, Version, reasoning_parsers};
use serde_json::{Value, json};

use crate::state::app;
use crate::tokenizer::Picker;
use crate::ui::{Popover, Problem};
use crate::work::Workbench;

const IN_PLAIN_VIEW: [&str; 3] = ["vllm", "tool_call_parser", "tool_strict_level"];

#[component]
pub(super) fn Settings() -> impl IntoView {
    let app = app();
    let versions = Version::MODELLED.into_iter().rev().filter(|version| *version != Version::LATEST);
    let mut parsers: Vec<_> = Parser::all().map(|parser| parser.name).collect();
    parsers.sort_unstable();
    let others = move || {
        let server = app.server.read();
        let is_other =
            |(field, value): &(&String, &Value)| !value.is_null() && !IN_PLAIN_VIEW.contains(&field.as_str());
        let count = server.as_object().map_or(0, |server| server.iter().filter(is_other).count());
        (count > 0).then(|| view! { <span class="count">{count}</span> })
    };
    view! {
        <div class="settings">
            <Choice label="vLLM" path="/vllm" default=Version::LATEST.to_string() options=named(versions) />
            <Choice label="Tool call parser" path="/tool_call_parser" default="none" options=named(parsers) />
            <Choice label="Strict level" path="/tool_strict_level" options=named(StrictLevel::ALL) />
            <div class="field tokenizer-field"><span>"Tokenizer"</span> <Picker /></div>
            <Popover id="server" title="More server settings" label=move || view! { "More" {others} }>
                <More />
            </Popover>
        </div>
    }
}

#[component]
fn More() -> impl IntoView {
    let switch = || vec![("on".to_owned(), json!(true)), ("off".to_owned(), json!(false))];
    let read_size = |text: &str| text.replace([',', '_'], "").parse::<u32>().ok().map(Value::from);
    let read_ids = |text: &str| match Output::parse_token_ids(text) {
        Ok(Output::TokenIds(ids)) => Some(ids.into()),
        _ => None,
    };
    view! {
        <ServeLine />
        <div class="flags">
            <Choice label="--reasoning-parser" path="/reasoning_parser" default="none" options=named(reasoning_parsers()) />
            <Choice label="--enable-auto-tool-choice" path="/enable_auto_tool_choice" options=switch() />
            <Choice label="VLLM_ENFORCE_STRICT_TOOL_CALLING" path="/enforce_strict_tool_calling" options=switch() />
        </div>
        <h2>"--structured-outputs-config"</h2>
        <div class="flags">
            <Choice
                label="backend"
                path="/structured_outputs_config/backend"
                options=named(["auto", "xgrammar", "guidance", "outlines"])
            />
            <Choice label="disable_any_whitespace" path="/structured_outputs_config/disable_any_whitespace" options=switch() />
            <Choice
                label="disable_additional_properties"
                path="/structured_outputs_config/disable_additional_properties"
                options=switch()
            />
            <Choice label="enable_in_reasoning" path="/structured_outputs_config/enable_in_reasoning" options=switch() />
        </div>
        <h2>"The model, where its files do not say"</h2>
        <div class="flags">
            <Numbers label="vocab_size" path="/vocab_size" read=read_size wanted="one whole number" />
            <Numbers label="stop_token_ids" path="/stop_token_ids" read=read_ids wanted="whole numbers, with commas between" />
        </div>
    }
}

fn named(names: impl IntoIterator<Item = impl ToString>) -> Vec<(String, Value)> {
    names.into_iter().map(|name| (name.to_string(), name.to_string().into())).collect()
}

fn setting(path: &'static str) -> Memo<Value> {
    let app = app();
    Memo::new(move |_| app.server.read().pointer(path).cloned().unwrap_or_default())
}

/// A setting with a list of values. A case may bring one that the list lacks, such as vLLM 0.33; it is shown too.
#[component]
fn Choice(
    label: &'static str,
    path: &'static str,
    #[prop(into, default = "default".to_owned())] default: String,
    mut options: Vec<(String, Value)>,
) -> impl IntoView {
    let (app, value) = (app(), setting(path));
    options.insert(0, (default, Value::Null));
    let options = StoredValue::new(options);
    let shown = Memo::new(move |_| {
        let value = value.get();
        let known = options.read_value().iter().find(|(_, known)| *known == value).map(|(name, _)| name.clone());
        known.unwrap_or_else(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    let on_change = move |event| {
        let name = event_target_value(&event);
        let chosen = options.get_value().into_iter().find(|(known, _)| *known == name);
        chosen.into_iter().for_each(|(_, value)| app.set_setting(path, value));
    };
    let option = move |name: String| {
        let text = name.clone();
        view! { <option prop:selected=move || *shown.read() == name>{text}</option> }
    };
    let unlisted = move || Some(shown.get()).filter(|shown| options.read_value().iter().all(|(name, _)| name != shown));
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=label on:change=on_change>
                {options.get_value().into_iter().map(|(name, _)| option(name)).collect_view()}
                {move || unlisted().map(option)}
            </select>
        </label>
    }
}

#[component]
fn Numbers(
    label: &'static str,
    path: &'static str,
    read: fn(&str) -> Option<Value>,
    wanted: &'static str,
) -> impl IntoView {
    let (app, value, is_wrong) = (app(), setting(path), RwSignal::new(false));
    let text = move || match value.get() {
        Value::Null => String::new(),
        value => value.to_string().replace(['[', ']'], "").replace(',', ", "),
    };
    let on_change = move |event| {
        let text = event_target_value(&event);
        let value = if text.trim().is_empty() { Some(Value::Null) } else { read(text.trim()) };
        is_wrong.set(value.is_none());
        value.into_iter().for_each(|value| app.set_setting(path, value));
    };
    view! {
        <label class="field">
            <span>{label}</span> <input placeholder="from the tokenizer" prop:value=text on:change=on_change />
        </label>
        <Show when=move || is_wrong.get()><Problem message=format!("`{label}` takes {wanted}") /></Show>
    }
}

#[component]
fn ServeLine() -> impl IntoView {
    let bench: Workbench = expect_context();
    let (line, problem) = (RwSignal::new(String::new()), RwSignal::new(None));
    let apply = move |_| {
        problem.set(match Document::parse(&line.read()) {
            Ok(document) if document.form() == Form::ServeCommand => {
                bench.take_settings(document.case());
                None
            }
            Err(error) if line.read().contains("vllm") => Some(error.to_string()),
            _ => Some("this is not a `vllm serve` command".to_owned()),
        });
    };
    view! {
        <div class="row">
            <label class="field grow">
                <span>"The command that starts your server"</span>
                <textarea rows="2" spellcheck="false" placeholder="vllm serve MODEL --tool-call-parser …" bind:value=line></textarea>
            </label>
            <button class="button" on:click=apply>"Read it"</button>
        </div>
        <div role="alert">{move || problem.get().map(|message| view! { <Problem message /> })}</div>
    }
}
