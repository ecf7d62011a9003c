//! Moves bytes. Every wait is bounded by the time-out and can be cancelled.

use std::cell::Cell;
use std::future::{self, Future};
use std::io;
use std::pin::pin;
use std::time::Duration;

use futures::io::AsyncBufReadExt;
use futures::{FutureExt, StreamExt, TryStreamExt, select_biased};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::transport::{self, Cancelled};
use crate::{
    ApiKey, CHAT, COMPLETIONS, CancelOnDrop, Endpoint, Fault, FaultKind, Generation, HttpRequest, HttpResponse,
    Transport,
};

/// Rescoring a 100,000-token prompt with 20 alternatives for each token takes about 170 MB.
const MAX_REPLY_BYTES: usize = 256 << 20;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A connection to one server.
pub struct Client<'a> {
    pub(crate) transport: &'a dyn Transport,
    endpoint: Endpoint,
    pub(crate) key: ApiKey,
    timeout: Duration,
    cancelled: Option<Cancelled>,
}

impl<'a> Client<'a> {
    /// `timeout` is how long the server may stay silent, before or during a reply.
    pub fn new(transport: &'a dyn Transport, url: &str, key: ApiKey, timeout: Duration) -> Result<Self, Fault> {
        let endpoint = Endpoint::parse(url)?;
        key.check()?;
        match transport.page_origin() {
            Some(origin) if endpoint.is_mixed_content_for(&origin) => Err(Fault::mixed_content(&endpoint, &origin)),
            _ => Ok(Self { transport, endpoint, key, timeout, cancelled: None }),
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Returns the handle that stops this client's work.
    pub fn cancel_handle(&mut self) -> CancelOnDrop {
        let (handle, cancelled) = transport::cancellation();
        self.cancelled = Some(cancelled);
        handle
    }

    #[doc(hidden)]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.clone().is_some_and(|cancelled| cancelled.now_or_never().is_some())
    }

    /// Pauses twice as long after each attempt. `caller` spreads the pauses, so that requests do not all return at once.
    #[doc(hidden)]
    pub async fn back_off(&self, fault: &Fault, attempt: u32, caller: usize) -> Result<(), Fault> {
        let pause = (FIRST_PAUSE * 2_u32.pow(attempt.min(10) - 1)).mul_f64(1.0 + (caller % 8) as f64 / 32.0);
        let pause = pause.max(fault.retry_after.unwrap_or_default()).min(LONGEST_PAUSE);
        self.unless_cancelled(self.transport.sleep(pause)).await
    }

    /// Runs a request on any route that generates, streamed if `body` says so. A fault keeps what came before it.
    #[doc(hidden)]
    pub async fn generate(&self, route: &str, body: &Value, on_text: &dyn Fn(&str)) -> Generation {
        let started = self.transport.now();
        let mut generation = Generation::default();
        let streamed = body["stream"] == true;
        let mut events = Vec::new();
        let mut take = |event: &str| {
            let json = self.parse_reply(route, event)?;
            if has_choices(route) {
                let arrival = streamed.then(|| self.transport.now().saturating_sub(started));
                on_text(generation.absorb(&json, arrival));
            } else {
                events.push(json);
            }
            Ok(())
        };
        let outcome = match self.open(route, Some(body)).await {
            Ok(response) if streamed => self.read_events(route, response, &mut take).await,
            Ok(response) => self.read_text(response).await.and_then(|text| take(&text)),
            Err(fault) => Err(fault),
        };
        generation.absorb_other_route(events, streamed);
        generation.finish(self.transport.now().saturating_sub(started), outcome.err());
        generation
    }

    pub(crate) async fn fetch<T: DeserializeOwned>(&self, route: &str, body: Option<&Value>) -> Result<T, Fault> {
        let text = self.read_text(self.open(route, body).await?).await?;
        serde_json::from_str(&text).map_err(|_| Fault::protocol(route, &self.key.redact(&text)))
    }

    /// Sends a request, and returns the response if its status is a success.
    async fn open(&self, route: &str, body: Option<&Value>) -> Result<HttpResponse, Fault> {
        let request = HttpRequest {
            url: self.endpoint.url(route),
            authorization: self.key.header(),
            body: body.map(Value::to_string),
        };
        let sent = self.in_time(async { self.transport.send(request).await }).await?;
        let response = sent.map_err(|cause| Fault::unreachable(&self.endpoint, &self.key.redact(&cause)))?;
        if (200..300).contains(&response.status) {
            return Ok(response);
        }
        let status = response.status;
        let retry_after = response.retry_after.as_ref().and_then(|seconds| seconds.trim().parse().ok());
        let text = self.key.redact(&self.read_text(response).await.unwrap_or_default());
        let fault = Fault::from_status(route, status, &text, self.key.header().is_some());
        Err(Fault { retry_after: retry_after.map(Duration::from_secs), ..fault })
    }

    async fn read_text(&self, mut response: HttpResponse) -> Result<String, Fault> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.in_time(response.body.next()).await? {
            bytes.extend(chunk.map_err(|cause| Fault::broken_stream(&cause))?);
            if bytes.len() > MAX_REPLY_BYTES {
                return Err(too_long());
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Hands `take` the data of each server-sent event, which vLLM writes on one line.
    async fn read_events(
        &self,
        route: &str,
        response: HttpResponse,
        take: &mut dyn FnMut(&str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let received = Cell::new(0);
        let body = response.body.map(|chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            received.set(received.get() + chunk.len());
            if received.get() > MAX_REPLY_BYTES { Err(io::Error::other("over 256 MB")) } else { Ok(chunk) }
        });
        let mut lines = body.into_async_read().lines();
        let mut started = false;
        while let Some(line) = self.in_time(lines.next()).await? {
            let line = line.map_err(|cause| Fault::broken_stream(&cause.to_string()))?;
            match line.strip_prefix("data:").map(str::trim) {
                Some("[DONE]") => return Ok(()),
                Some(data) => take(data).map_err(|fault| match fault.kind {
                    FaultKind::Protocol if started => Fault::broken_stream("an event was cut short"),
                    _ => fault,
                })?,
                // A gateway may answer a streaming request with one plain body.
                None if line.starts_with(['{', '<']) => {
                    self.parse_reply(route, &line)?;
                    return Err(Fault::protocol(route, &self.key.redact(&line)));
                }
                None => continue,
            }
            started = true;
        }
        Ok(())
    }

    fn parse_reply(&self, route: &str, text: &str) -> Result<Value, Fault> {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        if !json["error"].is_null() {
            Err(Fault::from_error_event(route, &json["error"], &self.key.redact(text)))
        } else if json["choices"].is_array() || (json.is_object() && !has_choices(route)) {
            Ok(json)
        } else {
            Err(Fault::protocol(route, &self.key.redact(text)))
        }
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        // The timer starts only if the work has to wait.
        let mut timer = pin!(async { self.transport.sleep(self.timeout).await }.fuse());
        let mut work = pin!(self.unless_cancelled(work).fuse());
        select_biased! {
            result = work => result,
            () = timer => Err(Fault::timeout(self.timeout)),
        }
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        let cancelled = async {
            match self.cancelled.clone() {
                Some(cancelled) => drop(cancelled.await),
                None => future::pending().await,
            }
        };
        select_biased! {
            () = pin!(cancelled.fuse()) => Err(Fault::cancelled()),
            result = pin!(work.fuse()) => Ok(result),
        }
    }
}

fn has_choices(route: &str) -> bool {
    [CHAT, COMPLETIONS].contains(&route)
}

fn too_long() -> Fault {
    Fault::new(FaultKind::Protocol, "The reply is over 256 MB.", "Ask for fewer top tokens, or shorten the prompt.")
}
