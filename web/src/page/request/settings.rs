//! The server's settings, named after vLLM's flags.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::{Output, Route};
use maskscope_serving::{ServerKind, StrictLevel, Target};
use serde_json::{Value, json};

use super::fields::{Choice, Typed, named, setting, sorted};
use crate::state::app;
use crate::tokenizer::Picker;
use crate::ui::{Popover, Problem};
use crate::work::Workbench;

/// Each names the server, and holds its release.
const SERVER_KEYS: [&str; 3] = ["vllm", "sglang", "other"];
const IN_PLAIN_VIEW: [&str; 6] = ["vllm", "sglang", "other", "route", "tool_call_parser", "tool_strict_level"];

#[component]
pub(super) fn Settings() -> impl IntoView {
    let app = app();
    // The server and its release alone, which decide what the menus offer.
    let target = Memo::new(move |_| {
        let server = app.server.read();
        Target::read(&SERVER_KEYS.into_iter().map(|key| (key, server[key].clone())).collect()).unwrap_or_default()
    });
    let parsers = move || {
        let options = sorted(target.read().tool_parsers().iter().map(|parser| parser.name));
        view! { <Choice label="Tool call parser" path="/tool_call_parser" default="none" options /> }
    };
    let others = move || {
        let server = app.server.read();
        let is_other =
            |(field, value): &(&String, &Value)| !value.is_null() && !IN_PLAIN_VIEW.contains(&field.as_str());
        let count = server.as_object().map_or(0, |server| server.iter().filter(is_other).count());
        (count > 0).then(|| view! { <span class="count">{count}</span> })
    };
    view! {
        <div class="settings">
            <Release target />
            {parsers}
            <Choice label="Strict level" path="/tool_strict_level" options=named(StrictLevel::ALL) />
            <Choice label="Route" path="/route" default="auto" options=named(Route::ALL) />
            <div class="field"><span>"Tokenizer"</span> <Picker /></div>
            <Popover id="server" title="More server settings" label=move || view! { "More" {others} }>
                <More target />
            </Popover>
        </div>
    }
}

/// vLLM's releases by number, and then the other servers.
#[component]
fn Release(target: Memo<Target>) -> impl IntoView {
    let app = app();
    let name = |kind: &ServerKind, release: String| match kind {
        ServerKind::Vllm => release,
        ServerKind::Other(name) => name.clone(),
        _ => format!("{kind} {release}"),
    };
    let known = [("vllm", ServerKind::Vllm), ("sglang", ServerKind::Sglang)].into_iter().flat_map(|(key, kind)| {
        let mut releases = kind.releases();
        releases.sort_unstable_by_key(|release| std::cmp::Reverse(*release));
        releases.into_iter().map(move |release| (name(&kind, release.to_string()), key, release.to_string()))
    });
    let known = StoredValue::new(known.collect::<Vec<_>>());
    let options = move || {
        let shown = target.with(|target| name(&target.server, target.release.to_string()));
        let mut names: Vec<_> = known.read_value().iter().map(|(name, ..)| name.clone()).collect();
        names.extend((!names.contains(&shown)).then(|| shown.clone()));
        names
            .into_iter()
            .map(|name| view! { <option prop:selected={name == shown}>{name.clone()}</option> })
            .collect_view()
    };
    let on_change = move |event| {
        let chosen = known.get_value().into_iter().find(|(name, ..)| *name == event_target_value(&event));
        if let Some((_, key, release)) = chosen {
            SERVER_KEYS.into_iter().for_each(|each| app.set_setting(each, json!((each == key).then_some(&release))));
        }
    };
    let label = move || if target.read().server == ServerKind::Vllm { "vLLM" } else { "Server" };
    view! { <label class="field"><span>{label}</span> <select aria-label=label on:change=on_change>{options}</select></label> }
}

#[component]
fn More(target: Memo<Target>) -> impl IntoView {
    let reasoning = move || {
        let options = sorted(target.read().reasoning_parsers().iter().map(|parser| parser.name));
        view! { <Choice label="--reasoning-parser" path="/reasoning_parser" default="none" options /> }
    };
    let read_object = |text: &str| serde_json::from_str(text).ok().filter(Value::is_object);
    let switch = || vec![("on".to_owned(), json!(true)), ("off".to_owned(), json!(false))];
    let read_size = |text: &str| text.replace([',', '_'], "").parse::<u32>().ok().map(Value::from);
    let read_ids = |text: &str| match Output::parse_token_ids(text) {
        Ok(Output::TokenIds(ids)) => Some(ids.into()),
        _ => None,
    };
    view! {
        <ServeLine />
        <div class="flags">
            {reasoning}
            <Choice label="--enable-auto-tool-choice" path="/enable_auto_tool_choice" options=switch() />
            <Choice label="VLLM_ENFORCE_STRICT_TOOL_CALLING" path="/enforce_strict_tool_calling" options=switch() />
            <Typed label="--default-chat-template-kwargs" path="/default_chat_template_kwargs" blank="none" read=read_object wanted="a JSON object" />
        </div>
        <Template />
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
            <Typed label="vocab_size" path="/vocab_size" read=read_size wanted="one whole number" />
            <Typed label="stop_token_ids" path="/stop_token_ids" read=read_ids wanted="whole numbers, with commas between" />
        </div>
        <Unlisted />
    }
}

#[component]
fn Template() -> impl IntoView {
    let (app, value) = (app(), setting("/chat_template"));
    let on_change = move |event| {
        let text = event_target_value(&event);
        app.set_setting("chat_template", json!((!text.trim().is_empty()).then_some(&text)));
    };
    let text = move || value.read().as_str().unwrap_or_default().to_owned();
    view! {
        <label class="field">
            <span>"--chat-template, as its text"</span>
            <textarea rows="2" spellcheck="false" placeholder="from the tokenizer" prop:value=text on:change=on_change></textarea>
        </label>
    }
}

/// The settings that a case or a deployment brought, and that have no field here.
#[component]
fn Unlisted() -> impl IntoView {
    const LISTED: [&str; 8] = [
        "reasoning_parser",
        "enable_auto_tool_choice",
        "enforce_strict_tool_calling",
        "default_chat_template_kwargs",
        "chat_template",
        "structured_outputs_config",
        "vocab_size",
        "stop_token_ids",
    ];
    let app = app();
    let row = move |(key, value): (&String, &Value)| {
        let (text, key) = (format!("{key}: {value}"), key.clone());
        view! {
            <p class="row">
                <code class="grow">{text}</code>
                <button class="link" on:click=move |_| app.set_setting(&key, Value::Null)>"Remove"</button>
            </p>
        }
    };
    move || {
        let server = app.server.read();
        let is_listed = |key: &str| LISTED.contains(&key) || IN_PLAIN_VIEW.contains(&key);
        server.as_object().into_iter().flatten().filter(|(key, _)| !is_listed(key)).map(row).collect_view()
    }
}

#[component]
fn ServeLine() -> impl IntoView {
    let bench: Workbench = expect_context();
    let (line, problem) = (RwSignal::new(String::new()), RwSignal::new(None));
    let apply =
        move |_| spawn_local(async move { problem.set(bench.take_deployment(line.get_untracked()).await.err()) });
    view! {
        <div class="row">
            <label class="field grow">
                <span>"The command that starts your server, or its YAML or log"</span>
                <textarea rows="2" spellcheck="false" placeholder="vllm serve MODEL --tool-call-parser …" bind:value=line></textarea>
            </label>
            <button class="button" on:click=apply>"Read it"</button>
        </div>
        <div role="alert">{move || problem.get().map(|message| view! { <Problem message /> })}</div>
    }
}
