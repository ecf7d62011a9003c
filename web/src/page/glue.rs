//! The declarations of `web/js`, and the few browser calls that several views share.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{AbortSignal, Element, File, HtmlElement, Worker};

#[wasm_bindgen(js_namespace = glue)]
extern "C" {
    pub(crate) type Editor;
    #[wasm_bindgen(constructor)]
    pub(crate) fn new(parent: &HtmlElement, on_change: JsValue, on_point: JsValue, on_paste: JsValue) -> Editor;
    #[wasm_bindgen(method, js_name = setText)]
    pub(crate) fn set_text(this: &Editor, text: &str);
    #[wasm_bindgen(method, js_name = setMarks)]
    pub(crate) fn set_marks(this: &Editor, layer: &str, marks_json: &str);
    #[wasm_bindgen(method)]
    pub(crate) fn complete(this: &Editor);
    #[wasm_bindgen(method)]
    pub(crate) fn reveal(this: &Editor, offset: usize, select: bool);

    #[wasm_bindgen(catch, js_name = fetchFile)]
    pub(crate) async fn fetch_file(
        url: &str,
        token: &str,
        most_bytes: f64,
        signal: &AbortSignal,
        on_progress: JsValue,
    ) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_name = cachedFiles)]
    pub(crate) async fn cached_files(name: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_name = cacheFiles)]
    pub(crate) async fn cache_files(name: &str, files: Vec<File>) -> Result<(), JsValue>;
    #[wasm_bindgen(catch, js_name = clearCache)]
    pub(crate) async fn clear_cache() -> Result<(), JsValue>;

    #[wasm_bindgen(catch, js_name = keepRun)]
    pub(crate) async fn keep_run(id: f64, json: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(catch, js_name = dropRun)]
    pub(crate) async fn drop_run(id: f64) -> Result<(), JsValue>;
    #[wasm_bindgen(catch, js_name = keptRuns)]
    pub(crate) async fn kept_runs() -> Result<JsValue, JsValue>;

    #[wasm_bindgen(catch, js_name = copyText)]
    pub(crate) async fn copy_text(text: &str) -> Result<(), JsValue>;
    /// Offers `text` to the user as a download.
    #[wasm_bindgen(js_name = saveFile)]
    pub(crate) fn save_file(name: &str, media_type: &str, text: &str);
    #[wasm_bindgen(js_name = takeEarlyText)]
    pub(crate) fn take_early_text() -> String;
    #[wasm_bindgen(js_name = watchWorker)]
    pub(crate) fn watch_worker(spawn: JsValue, on_error: JsValue) -> Option<Worker>;
    #[wasm_bindgen(js_name = shareModule)]
    pub(crate) fn share_module(worker: &Worker, module: JsValue);
    #[wasm_bindgen(js_name = showPane)]
    pub(crate) fn show_pane(selector: &str);
    #[wasm_bindgen(js_name = keepInView)]
    pub(crate) fn keep_in_view(scroller: &Element, selector: &str);
}

#[wasm_bindgen]
extern "C" {
    type ResizeObserver;
    #[wasm_bindgen(constructor)]
    fn new(on_resize: JsValue) -> ResizeObserver;
    #[wasm_bindgen(method)]
    fn observe(this: &ResizeObserver, target: &Element);
}

/// Keeps `size` at an element's width and height. With the scroll bars counted in, their coming changes nothing.
pub(crate) fn keep_measured(element: NodeRef<Div>, size: RwSignal<(f64, f64)>) {
    element.on_load(move |element| {
        let observed = element.clone();
        let measure = move || _ = size.try_set((element.offset_width().into(), element.offset_height().into()));
        ResizeObserver::new(Closure::<dyn Fn()>::new(measure).into_js_value()).observe(&observed);
    });
}

/// The text of a file that the user picked.
pub(crate) async fn read_text(file: &File) -> Result<String, String> {
    let text = wasm_bindgen_futures::JsFuture::from(file.text()).await.ok();
    text.and_then(|text| text.as_string()).ok_or_else(|| format!("{} could not be read.", file.name()))
}

pub(crate) fn files_of(list: Option<web_sys::FileList>) -> Vec<File> {
    list.map(|list| (0..list.length()).filter_map(|index| list.get(index)).collect()).unwrap_or_default()
}
