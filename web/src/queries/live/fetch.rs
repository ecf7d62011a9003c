//! The worker's HTTP transport.

use std::cell::Cell;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, stream};
use gloo_net::http::Request;
use js_sys::{Reflect, Uint8Array};
use maskscope_live::{HttpRequest, HttpResponse, Transport};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStreamDefaultReader, RequestMode, RequestRedirect};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;
}

pub(super) struct Fetch {
    pub page_origin: String,
    /// Whether any request got no answer that the browser would show.
    pub has_failed: Cell<bool>,
}

/// Closing the connection is what makes vLLM stop generating.
struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Transport for Fetch {
    fn send(&self, request: HttpRequest) -> LocalBoxFuture<'_, Result<HttpResponse, String>> {
        send(request).inspect(|sent| self.has_failed.update(|before| before || sent.is_err())).boxed_local()
    }

    fn sleep(&self, time: Duration) -> LocalBoxFuture<'_, ()> {
        gloo_timers::future::sleep(time).boxed_local()
    }

    fn now(&self) -> Duration {
        Duration::from_secs_f64(milliseconds() / 1000.0)
    }

    fn page_origin(&self) -> Option<String> {
        Some(self.page_origin.clone())
    }

    fn answers_opaquely(&self, url: String) -> LocalBoxFuture<'_, bool> {
        async move { Request::get(&url).mode(RequestMode::NoCors).send().await.is_ok() }.boxed_local()
    }
}

pub(crate) async fn send(HttpRequest { url, authorization, body }: HttpRequest) -> Result<HttpResponse, String> {
    let abort = AbortOnDrop(AbortController::new().map_err(describe)?);
    let mut builder = if body.is_some() { Request::post(&url) } else { Request::get(&url) };
    builder = builder.abort_signal(Some(&abort.0.signal())).redirect(RequestRedirect::Manual);
    if let Some(authorization) = authorization {
        builder = builder.header("Authorization", &authorization);
    }
    let request = match body {
        Some(body) => builder.header("Content-Type", "application/json").body(body),
        None => builder.build(),
    };
    let response = async { request?.send().await }.await.map_err(|error| error.to_string())?;
    let reader: Option<ReadableStreamDefaultReader> = response.body().map(|body| body.get_reader().unchecked_into());
    let body = stream::try_unfold((reader, abort), async |(reader, abort)| {
        let Some(open) = &reader else { return Ok(None) };
        let read = JsFuture::from(open.read()).await.map_err(describe)?;
        let chunk = Reflect::get(&read, &"value".into()).map_err(describe)?;
        Ok(chunk.dyn_into::<Uint8Array>().ok().map(|chunk| (chunk.to_vec(), (reader, abort))))
    });
    // A browser reports a redirect that it did not follow as status 0.
    let status = if response.status() == 0 { 302 } else { response.status() };
    Ok(HttpResponse { status, retry_after: response.headers().get("Retry-After"), body: body.boxed_local() })
}

fn describe(error: JsValue) -> String {
    error.dyn_into::<js_sys::Error>().map_or("a network error".to_owned(), |error| error.message().into())
}
