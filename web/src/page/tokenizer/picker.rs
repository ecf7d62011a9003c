//! Choosing a tokenizer, and what the page shows while it has none.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_analysis::{Marker, Overview, Target};
use maskscope_case::Upload;
use maskscope_vocab::{BUILTIN_NAME, hub};
use maskscope_web::queries::TokenizerUse;
use web_sys::{File, SubmitEvent};

use super::{BUNDLED, Status, Tokenizers};
use crate::glue;
use crate::state::{App, app};
use crate::ui::{FileButton, Icon, Popover, Problem, Prose, counted, grouped};

#[component]
pub(crate) fn Picker() -> impl IntoView {
    let app = app();
    let tokenizers = app.tokenizer;
    let has_caveats = Memo::new(move |_| !tokenizers.caveats.read().is_empty());
    let label = move || {
        view! {
            <span class="clip">{move || short_name(&tokenizers.name.read())}</span>
            <span class="warn" role="img" aria-label="with a warning" hidden=move || !has_caveats.get()>
                {Icon::WARNING.view()}
            </span>
        }
    };
    let preset = move || {
        let preset = Target::read(&app.server.read()).ok()?.tool_parser()?.preset?;
        Some(choice(tokenizers, preset, "suits this parser; from huggingface.co"))
    };
    let uploads = move || {
        let names = tokenizers.uploads.get().into_iter().flatten();
        names.map(|name| choice(tokenizers, &name, "from your files")).collect_view()
    };
    // Files can also be dropped on the page, or given in the output's place, while this panel is closed.
    Effect::new(move || {
        let is_closed = || matches!(document().query_selector("#tokenizer:popover-open"), Ok(None));
        if let Some(message) = tokenizers.upload_error.get().filter(|_| is_closed()) {
            app.notices.error(&message);
        }
    });
    let forget = move |_| {
        spawn_local(async move {
            match glue::clear_cache().await {
                Ok(()) => {
                    tokenizers.uploads.set(None);
                    app.notices.tell("This browser keeps no tokenizers now.");
                }
                Err(_) => app.notices.error("the browser's cache could not be cleared"),
            }
        });
    };
    view! {
        <Popover id="tokenizer" title="Tokenizer" class="button select" label>
            <div class="tokenizer-facts" data-testid="tokenizer-status">{move || facts(app)}</div>
            <div class="menu">
                {uploads} {preset} {choice(tokenizers, BUNDLED, "comes with this page")}
                {choice(tokenizers, BUILTIN_NAME, "256 bytes and the family's markers")}
            </div>
            <HubForm tokenizers />
            <UploadForm tokenizers />
            <p class="hint">
                "Tokenizers stay in this browser's cache. "
                <button class="link" on:click=forget>"Clear the cache"</button>
            </p>
        </Popover>
    }
}

fn short_name(name: &str) -> String {
    match Upload::parse(name) {
        Some(upload) => format!("{} ({})", upload.name, upload.sha256.chars().take(8).collect::<String>()),
        None => name.rsplit('/').next().unwrap_or(name).to_owned(),
    }
}

fn choice(tokenizers: Tokenizers, name: &str, note: &'static str) -> AnyView {
    let (short, name) = (short_name(name), StoredValue::new(name.to_owned()));
    let is_chosen = move || (*tokenizers.name.read() == *name.read_value()).to_string();
    view! {
        <button aria-pressed=is_chosen on:click=move |_| tokenizers.choose(name.get_value())>
            <strong>{short}</strong> <span>{note}</span>
        </button>
    }
    .into_any()
}

#[component]
fn HubForm(tokenizers: Tokenizers) -> impl IntoView {
    let (typed, is_wrong) = (RwSignal::new(String::new()), RwSignal::new(false));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let typed = typed.get();
        let name = typed.trim().trim_start_matches(hub::ENDPOINT).trim_matches('/');
        is_wrong.set(!hub::is_name(name));
        if hub::is_name(name) {
            tokenizers.choose(name.to_owned());
        }
    };
    let preset = |preset: &hub::Preset| {
        let gated = if preset.gated { " (gated)" } else { "" };
        view! { <option value=preset.name>{format!("{}{gated}", preset.parsers.join(", "))}</option> }
    };
    view! {
        <form class="group" on:submit=submit>
            <div class="row">
                <label class="field grow">
                    <span>"Hub name"</span>
                    <input list="presets" placeholder="owner/model" spellcheck="false" bind:value=typed />
                </label>
                <button class="button">"Download"</button>
            </div>
            <datalist id="presets">{hub::PRESETS.iter().map(preset).collect_view()}</datalist>
            {move || is_wrong.get().then(|| view! { <Problem message="a hub name has the form `owner/model`" /> })}
            <label class="field">
                <span>"Access token, for a gated model; kept in memory only"</span>
                <input class="secret" autocomplete="off" spellcheck="false" bind:value=tokenizers.hub_token />
            </label>
        </form>
    }
}

#[component]
fn UploadForm(tokenizers: Tokenizers) -> impl IntoView {
    // Megabytes of text would freeze the field, so what is pasted goes straight to a file.
    let on_paste = move |event: web_sys::ClipboardEvent| {
        event.prevent_default();
        let text = event.clipboard_data().and_then(|data| data.get_data("text/plain").ok()).unwrap_or_default();
        let file = File::new_with_str_sequence(&js_sys::Array::of1(&text.into()), "tokenizer.json");
        tokenizers.upload(file.into_iter().collect());
    };
    view! {
        <div class="group">
            <div class="row">
                <FileButton label="Choose files…" multiple=true on_files=move |files| tokenizers.upload(files) />
                <input
                    class="grow"
                    aria-label="Paste a tokenizer.json"
                    placeholder="or paste a tokenizer.json here"
                    on:paste=on_paste
                    on:beforeinput=|event| event.prevent_default()
                />
            </div>
            <p class="hint">"A tokenizer.json or tiktoken file, with its config files for stop tokens and padding."</p>
            <div role="alert">{move || tokenizers.upload_error.get().map(|message| view! { <Problem message /> })}</div>
        </div>
    }
}

fn facts(app: App) -> AnyView {
    if app.tokenizer.usage() == TokenizerUse::Missing {
        return view! { <Waiting /> }.into_any();
    }
    let Some(Overview { vocabulary, markers, .. }) = app.overview.get() else { return ().into_any() };
    let stops = vocabulary.stop_tokens.iter().map(|token| format!("`{}` ({})", token.display, token.id.0));
    let size = format!(
        "{}, in a mask {} wide. Stops at {}.",
        counted(vocabulary.tokens, "token"),
        grouped(vocabulary.size),
        stops.reduce(|all, stop| format!("{all}, {stop}")).unwrap_or_else(|| "no token".to_owned()),
    );
    let marker = |Marker { text, tokens, .. }| {
        let (icon, tone) = if tokens == 1 { (Icon::CHECK, "good") } else { (Icon::WARNING, "warn") };
        view! { <li><code>{text}</code> <span class=tone>{icon.view()} {counted(tokens, "token")}</span></li> }
    };
    view! {
        <p><Prose text=size /></p>
        {app.tokenizer.caveats.get().into_iter().map(|text| view! { <p class="warn"><Prose text /></p> }).collect_view()}
        {(!markers.is_empty()).then(|| view! {
            <ul class="markers" aria-label="The family's markers">{markers.into_iter().map(marker).collect_view()}</ul>
        })}
    }
    .into_any()
}

/// Why there is no tokenizer yet, and what to do about it.
#[component]
pub(crate) fn Waiting() -> impl IntoView {
    let tokenizers = app().tokenizer;
    let choose = move |_| tokenizers.choose(tokenizers.name.get());
    let instead = move || {
        view! {
            <FileButton label="Choose its files…" multiple=true on_files=move |files| tokenizers.upload(files) />
            <button class="button" on:click=move |_| tokenizers.choose(BUILTIN_NAME.to_owned())>"Use bytes"</button>
        }
    };
    let content = move || match (tokenizers.status.get(), tokenizers.name.get()) {
        (Status::Ready(_), _) => ().into_any(),
        (Status::Reading, name) => view! {
            <p>{format!("Reading {}…", short_name(&name))}</p> <progress aria-label="Reading the tokenizer"></progress>
        }
        .into_any(),
        (Status::Downloading { file, received, total }, _) => {
            // A compressed response states a length that the received bytes outgrow.
            let share = (received <= total).then(|| received / total);
            let whole = share.map(|_| format!(" of {:.1}", total / 1e6)).unwrap_or_default();
            view! {
                <p>{format!("Downloading {file}: {:.1}{whole} MB", received / 1e6)}</p>
                <progress aria-label="Downloading the tokenizer" value=share></progress>
            }
            .into_any()
        }
        (Status::NeedsDownload, name) => view! {
            <p>"This case uses the tokenizer of " <code>{name}</code> "."</p>
            <div class="row">
                <button class="button primary" on:click=choose>"Download from huggingface.co"</button> {instead()}
            </div>
        }
        .into_any(),
        (Status::NeedsFiles, name) => view! {
            <p>"This case uses a tokenizer from its author's own files: " <code>{short_name(&name)}</code> "."</p>
            <div class="row">{instead()}</div>
        }
        .into_any(),
        (Status::Failed(message), _) => view! {
            <Problem message />
            <div class="row"><button class="button" on:click=choose>"Try again"</button> {instead()}</div>
        }
        .into_any(),
    };
    view! { <div class="waiting">{content}</div> }
}
