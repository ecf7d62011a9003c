//! Replays `tests/live/exchanges.jsonl.gz`, which `scripts/test-live` records from real vLLM.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::TcpListener;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use flate2::read::GzDecoder;
use futures::{StreamExt, stream};
use serde::Deserialize;

use super::{KEY, repository};

#[derive(Clone, Deserialize)]
pub(super) struct Exchange {
    pub route: String,
    pub request: String,
    pub status: u16,
    pub response: String,
}

pub(super) static RECORDING: LazyLock<Vec<Exchange>> = LazyLock::new(|| {
    let file = GzDecoder::new(File::open(repository("tests/live/exchanges.jsonl.gz")).unwrap());
    BufReader::new(file).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
});

pub(super) struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Exchange>>>,
}

impl Server {
    pub(super) fn replay() -> Self {
        Self::with_faults(|_| None)
    }

    /// `fault` sees each recorded exchange, and may answer in its place.
    pub(super) fn with_faults(fault: impl Fn(&Exchange) -> Option<Response> + Send + Sync + 'static) -> Self {
        // Unpacking it would otherwise count against the first request's time-out.
        LazyLock::force(&RECORDING);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (fault, seen) = (Arc::new(fault), Arc::clone(&server.seen));
        let answer = move |uri: Uri, headers: HeaderMap, request: String| async move {
            let has_key = headers.get("authorization").is_some_and(|given| *given == format!("Bearer {KEY}"));
            if uri.path().starts_with("/v1") && !has_key {
                return status(401, r#"{"error":"Unauthorized"}"#);
            }
            let exchange = look_up(uri.path(), request);
            seen.lock().unwrap().push(exchange.clone());
            fault(&exchange).unwrap_or_else(|| status(exchange.status, &exchange.response))
        };
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), Router::new().fallback(answer)).await
            })
        });
        server
    }

    /// The bodies of the requests so far to a route.
    pub(super) fn requests(&self, route: &str) -> Vec<String> {
        self.seen.lock().unwrap().iter().filter(|seen| seen.route == route).map(|seen| seen.request.clone()).collect()
    }
}

fn look_up(route: &str, request: String) -> Exchange {
    let recorded = RECORDING.iter().find(|exchange| exchange.route == route && exchange.request == request);
    let response = "This request was never recorded; see docs/live.md.".to_owned();
    recorded.cloned().unwrap_or(Exchange { route: route.to_owned(), request, status: 400, response })
}

pub(super) fn status(status: u16, body: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_owned()).into_response()
}

/// Sends `start`, then nothing more.
pub(super) fn stall(start: String) -> Response {
    Body::from_stream(stream::iter([io::Result::Ok(start)]).chain(stream::pending())).into_response()
}

/// Sends `start`, then drops the connection.
pub(super) fn reset(start: String) -> Response {
    let failure = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Err(io::Error::other("injected"))
    };
    Body::from_stream(stream::iter([Ok(start)]).chain(stream::once(failure))).into_response()
}

impl Exchange {
    /// The first events, if this is a stream.
    pub(super) fn stream_start(&self) -> Option<String> {
        self.response.starts_with("data:").then(|| self.response.split_inclusive("\n\n").take(8).collect())
    }
}
