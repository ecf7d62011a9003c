//! The command's HTTP transport.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt};
use maskscope_live::{Endpoint, HttpRequest, HttpResponse, Transport};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};

pub(super) struct Http {
    client: reqwest::Client,
    started: Instant,
}

impl Http {
    pub(super) fn new(url: &str) -> Result<Self> {
        Ok(Self { client: client_for(&Endpoint::parse(url)?)?, started: Instant::now() })
    }
}

/// Follows no redirect, so that requests and the key reach only the server that the user named.
pub(super) fn client_for(endpoint: &Endpoint) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
        // vLLM closes idle connections after 5 s, and a request sent at that moment is lost.
        .pool_idle_timeout(Duration::from_secs(2));
    if endpoint.is_loopback() { builder.no_proxy() } else { builder }.build()
}

/// reqwest's own messages name only the URL; the cause is at the end of the chain.
pub(super) fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

impl Transport for Http {
    fn send(&self, request: HttpRequest) -> LocalBoxFuture<'_, Result<HttpResponse, String>> {
        let mut builder = match request.body {
            Some(body) => self.client.post(request.url).header(CONTENT_TYPE, "application/json").body(body),
            None => self.client.get(request.url),
        };
        if let Some(authorization) = request.authorization {
            builder = builder.header(AUTHORIZATION, authorization);
        }
        async move {
            let response = builder.send().await.map_err(cause)?;
            Ok(HttpResponse {
                status: response.status().as_u16(),
                retry_after: response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(Into::into),
                body: response.bytes_stream().map(|chunk| chunk.map(Vec::from).map_err(cause)).boxed_local(),
            })
        }
        .boxed_local()
    }

    fn sleep(&self, time: Duration) -> LocalBoxFuture<'_, ()> {
        tokio::time::sleep(time).boxed_local()
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }
}
