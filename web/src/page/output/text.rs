//! The selected output as text that can be edited, and its verdicts.

use leptos::prelude::*;
use maskscope_case::{Observation, Output, Source};
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, HtmlTextAreaElement, InputEvent};

use super::{Sign, Writer, signs};
use crate::state::{app, text_output};
use crate::ui::counted;

#[component]
pub(super) fn OutputText() -> impl IntoView {
    let (app, writer) = (app(), expect_context::<Writer>());
    let output = Memo::new(move |_| app.outputs.read().get(app.selected.get()).cloned());
    let text = move || match output.get().map(|each| each.output) {
        Some(Output::Text(text)) => text,
        Some(Output::TokenIds(ids)) if app.trace.read().is_none() => format!("{ids:?}"),
        _ => app.trace.read().as_ref().map(|trace| trace.text.clone()).unwrap_or_default(),
    };
    let on_paste = move |event: ClipboardEvent| {
        let pasted = event.clipboard_data().and_then(|data| data.get_data("text/plain").ok()).unwrap_or_default();
        match Observation::parse(&pasted) {
            Ok(outputs) if outputs == [text_output(pasted)] => return,
            Ok(outputs) => {
                app.notices.tell(format!("Read {} from the pasted response.", counted(outputs.len(), "output")));
                writer.replace(outputs);
            }
            Err(error) => app.notices.error(&format!("the pasted response was not read: {error}")),
        }
        event.prevent_default();
    };
    let on_input = move |event: web_sys::Event| {
        let text = event_target::<HtmlTextAreaElement>(&event).value();
        match event.unchecked_ref::<InputEvent>().input_type().as_str() {
            "insertFromPaste" => writer.replace(vec![text_output(text)]),
            _ => writer.type_text(text),
        }
    };
    // `[1, 2]` is also a sound answer to a schema, so only the user can say that these are ids.
    let form = move || match output.get().map(|each| (each.output, each.source))? {
        (_, Source::Error(_)) => Some("Read as the server's error.".into_any()),
        (_, Source::Log) => Some("Read as the server's log.".into_any()),
        // The trace has a note on these.
        (Output::Reply(_), _) | (Output::Text(_), Source::Response(_)) => None,
        (Output::Text(text), _) => {
            let ids = Output::parse_token_ids(&text)
                .ok()
                .filter(|ids| matches!(ids, Output::TokenIds(ids) if !ids.is_empty()))?;
            let read = move |_| writer.replace(vec![ids.clone().into()]);
            Some(view! { <button class="link" on:click=read>"Read as token ids"</button> }.into_any())
        }
        (Output::TokenIds(_), _) => Some("Given as token ids; typing turns them into text.".into_any()),
    };
    let verdict = |(judge, (tone, icon, word)): (&'static str, Sign)| {
        view! {
            <span>{judge}</span>
            <span class=format!("badge {tone}") data-testid=format!("{judge}-verdict")>{icon.view()} {word}</span>
        }
    };
    let verdicts = move || signs(app, app.selected.get()).map(|signs| signs.map(verdict));
    view! {
        <div class="output-text">
            <textarea
                aria-label="Model output"
                data-testid="output"
                placeholder="Type what the model wrote, or paste a response, an error, the server's log or token ids."
                spellcheck="false"
                autocapitalize="off"
                prop:value=text
                on:input=on_input
                on:paste=on_paste
            ></textarea>
            <div class="verdicts dims">{verdicts}</div>
        </div>
        {move || form().map(|form| view! { <p class="output-form hint">{form}</p> })}
    }
}
