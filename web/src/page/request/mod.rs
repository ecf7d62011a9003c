//! The pane with the server's settings and the request.

mod editor;
mod fields;
mod settings;

use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_web::queries::case::SyntaxError;
use maskscope_web::queries::source::PointerAt;
use wasm_bindgen::closure::Closure;

pub(crate) use editor::{Editor, Mark};

use crate::engine::Lane;
use crate::glue;
use crate::state::{App, app};
use crate::ui::{Icon, IconButton, Prose};
use crate::work::{Field, Workbench};

#[component]
pub(crate) fn RequestPane() -> impl IntoView {
    let (app, bench) = (app(), expect_context::<Workbench>());
    let host = NodeRef::<Div>::new();
    host.on_load(move |host| {
        let on_change = Closure::<dyn Fn(String, bool)>::new(move |text: String, is_typed| {
            if *app.text.read_untracked() != text {
                if is_typed {
                    bench.history.type_in(Field::Request);
                }
                app.text.set(text);
            }
        });
        let on_point = Closure::<dyn Fn(Option<usize>)>::new(pointing(app));
        let on_paste = Closure::<dyn Fn(String, bool) -> bool>::new(move |text: String, is_whole| {
            untrack(|| bench.paste(&text, is_whole))
        });
        let view =
            glue::Editor::new(&host, on_change.into_js_value(), on_point.into_js_value(), on_paste.into_js_value());
        app.editor.view.set(Some(view));
    });
    Effect::new(move || {
        app.editor.view.track();
        let text = app.text.get();
        app.editor.with(|view| view.set_text(&text));
    });
    keep_marked(app);

    view! {
        <section class="pane request" aria-label="Request and server">
            <settings::Settings />
            {move || app.lesson().map(|text| view! {
                <div class="lesson" data-testid="lesson">
                    <p><Prose text /></p>
                    <IconButton icon=Icon::CROSS label="Hide this note" on_click=move |_| app.about.set(None) />
                </div>
            })}
            <div class="editor" node_ref=host></div>
            <div class="reading" role="status" data-testid="reading">{move || reading(app)}</div>
        </section>
    }
}

/// Turns the editor's offsets into the hovered pointer.
fn pointing(app: App) -> impl Fn(Option<usize>) {
    let (lane, latest) = (Lane::new(), StoredValue::new(None));
    move |offset| {
        if latest.try_update_value(|latest| std::mem::replace(latest, offset)) == Some(offset) {
            return;
        }
        let Some(offset) = offset else { return app.hovered.set(None) };
        let pointer = app.engine.ask_latest(lane, PointerAt(offset));
        spawn_local(async move {
            if let Some(pointer) = pointer.await.filter(|_| latest.get_value().is_some()) {
                app.hovered.set(pointer.ok().flatten());
            }
        });
    }
}

fn keep_marked(app: App) {
    let syntax_error = Memo::new(move |_| app.reading.get().and_then(Result::err));
    Effect::new(move || {
        let error = syntax_error.get().filter(|_| !app.text.read_untracked().trim().is_empty());
        app.editor.draw("syntax", error.iter().map(|error| (&error.range, "error", &*error.message)));
    });
    app.keep_marks("hover", move || {
        let hovered = app.hovered.get().filter(|pointer| !pointer.is_empty());
        hovered.map(|pointer| Mark::new("lit", pointer, "")).into_iter().collect()
    });
    let rejection = Memo::new(move |_| app.overview.read().as_ref().and_then(|overview| overview.error.clone()));
    app.keep_marks("rejection", move || {
        rejection.get().map(|error| Mark::new("cause", error.pointer, error.message)).into_iter().collect()
    });
    Effect::new(move || {
        if let Some(error) = rejection.get() {
            app.editor.scroll_to(error.pointer);
        }
    });
}

fn reading(app: App) -> AnyView {
    match app.reading.get() {
        None => "Starting the engine…".into_any(),
        Some(Ok(text)) => view! { <Prose text /> }.into_any(),
        Some(Err(_)) if app.text.read().trim().is_empty() => "The request is empty.".into_any(),
        Some(Err(SyntaxError { message, position, range })) => view! {
            <p class="problem">
                {Icon::WARNING.view()}
                <span>
                    <button class="link" on:click=move |_| app.editor.with(|view| view.reveal(range.start, true))>
                        {format!("Line {}, column {}", position.line, position.column)}
                    </button>
                    ": " <Prose text=message />
                </span>
            </p>
        }
        .into_any(),
    }
}
