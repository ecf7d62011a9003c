//! The selected output as text that can be edited, and its two verdicts.

use leptos::prelude::*;
use maskscope_case::Output;
use web_sys::{ClipboardEvent, HtmlTextAreaElement};

use super::{Sign, Writer, grammar_sign, schema_sign};
use crate::state::app;
use crate::ui::counted;

#[component]
pub(super) fn OutputText() -> impl IntoView {
    let (app, writer) = (app(), expect_context::<Writer>());
    let output = Memo::new(move |_| app.outputs.read().get(app.selected.get()).cloned());
    let text = move || match output.get() {
        Some(Output::Text(text)) => text,
        _ => app.trace.read().as_ref().map(|trace| trace.text.clone()).unwrap_or_default(),
    };
    let on_paste = move |event: ClipboardEvent| {
        let pasted = event.clipboard_data().and_then(|data| data.get_data("text/plain").ok()).unwrap_or_default();
        match Output::parse(&pasted) {
            Ok(outputs) if outputs == [Output::Text(pasted)] => return,
            Ok(outputs) => {
                app.notices.tell(format!("Read {} from the pasted response.", counted(outputs.len(), "output")));
                writer.replace(outputs);
            }
            Err(error) => app.notices.error(&format!("the pasted response was not read: {error}")),
        }
        event.prevent_default();
    };
    let on_input = move |event| writer.type_text(event_target::<HtmlTextAreaElement>(&event).value());
    // `[1, 2]` is also a sound answer to a schema, so only the user can say that these are ids.
    let form = move || match output.get()? {
        Output::Text(text) => {
            let ids = Output::parse_token_ids(&text)
                .ok()
                .filter(|ids| matches!(ids, Output::TokenIds(ids) if !ids.is_empty()))?;
            let read = move |_| writer.replace(vec![ids.clone()]);
            Some(view! { <button class="link" on:click=read>"Read as token ids"</button> }.into_any())
        }
        Output::TokenIds(_) => Some("Given as token ids; typing turns them into text.".into_any()),
        Output::Reply(_) => Some("Rebuilt from a parsed response.".into_any()),
    };
    let verdict = |judge: &'static str, id: &'static str, (tone, icon, word): Sign| {
        view! { <span>{judge}</span> <span class=format!("badge {tone}") data-testid=id>{icon.view()} {word}</span> }
    };
    let verdicts = move || {
        let trace = app.trace.get()?;
        Some((
            verdict("Grammar", "grammar-verdict", grammar_sign(&trace)),
            verdict("Schema", "schema-verdict", schema_sign(&trace)),
        ))
    };
    view! {
        <div class="output-text">
            <textarea
                aria-label="Model output"
                data-testid="output"
                placeholder="Type what the model wrote, or paste token ids or a saved vLLM response."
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
