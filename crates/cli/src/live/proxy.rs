//! `maskscope proxy`: lets a page reach a server whose CORS flags cannot be changed.
//!
//! Any web page can send requests to loopback, so this forwards only what a named origin asks, only on the routes that
//! the page uses, and only to the one upstream.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use maskscope_live::{ALL_ROUTES, Endpoint};
use reqwest::Url;
use serde_json::json;
use tokio::net::TcpListener;

use super::http::{cause, client_for};
use crate::{Status, terminal};

const MAX_BODY_BYTES: usize = 64 << 20;

/// Let the page reach a server that does not allow its origin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  maskscope proxy http://gpu-box:8000 --origin https://you.github.io")]
pub(crate) struct Args {
    /// The vLLM server to forward to
    url: String,

    /// A page that may use the proxy; repeat it for several
    #[arg(long = "origin", value_name = "URL", required = true, value_parser = parse_origin)]
    origins: Vec<String>,

    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 8765)]
    port: u16,
}

struct Proxy {
    upstream: Endpoint,
    origins: Vec<String>,
    client: reqwest::Client,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let upstream = Endpoint::parse(&args.url)?;
    let proxy = Proxy { client: client_for(&upstream)?, upstream, origins: args.origins.clone() };
    super::runtime()?.block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
            .await
            .with_context(|| format!("cannot listen on port {}; choose another with --port", args.port))?;
        println!("Connect the page to http://{}", listener.local_addr()?);
        terminal::note(format!("forwarding to {} for {}; stop with Ctrl-C", proxy.upstream, proxy.origins.join(", ")));
        axum::serve(listener, Router::new().fallback(handle).with_state(Arc::new(proxy))).await?;
        Ok(Status::Fine)
    })
}

/// Takes any address of the page, and keeps the part that a browser sends as `Origin`.
fn parse_origin(text: &str) -> Result<String, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| url.origin().ascii_serialization())
        .filter(|origin| !origin.contains('*'))
        .ok_or_else(|| "name one page in full, such as https://you.github.io; wildcards are not allowed".to_owned())
}

async fn handle(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let origin = request.headers().get(header::ORIGIN).cloned();
    let Some(origin) = origin.filter(|origin| proxy.origins.iter().any(|named| origin == named)) else {
        return refuse(StatusCode::FORBIDDEN, "This proxy serves only the origins given to it with --origin.");
    };
    let mut response = match *request.method() {
        _ if !ALL_ROUTES.contains(&request.uri().path()) => {
            refuse(StatusCode::NOT_FOUND, "This proxy forwards only the routes that Maskscope uses.")
        }
        Method::OPTIONS => preflight(),
        Method::GET | Method::POST => proxy.forward(request).await,
        _ => refuse(StatusCode::METHOD_NOT_ALLOWED, "This proxy forwards only GET and POST."),
    };
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("retry-after"));
    headers.insert(header::VARY, HeaderValue::from_static("origin"));
    response
}

fn preflight() -> Response {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
        // Chromium may ask before a public page calls loopback.
        (HeaderName::from_static("access-control-allow-private-network"), "true"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}

impl Proxy {
    async fn forward(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let Ok(body) = to_bytes(body, MAX_BODY_BYTES).await else {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "The request is over the proxy's limit of 64 MB.");
        };
        let mut outgoing = self.client.request(head.method, self.upstream.url(head.uri.path())).body(body);
        for name in [header::AUTHORIZATION, header::CONTENT_TYPE] {
            if let Some(value) = head.headers.get(&name) {
                outgoing = outgoing.header(name, value);
            }
        }
        let answer = match outgoing.send().await {
            Ok(answer) => answer,
            Err(error) => {
                let message = format!("The proxy cannot reach {}: {}", self.upstream, cause(error));
                return refuse(StatusCode::BAD_GATEWAY, &message);
            }
        };
        let mut response = answer.status().into_response();
        for name in [header::CONTENT_TYPE, header::RETRY_AFTER] {
            if let Some(value) = answer.headers().get(&name) {
                response.headers_mut().insert(name, value.clone());
            }
        }
        *response.body_mut() = Body::from_stream(answer.bytes_stream());
        response
    }
}

/// An error in vLLM's own shape, which the page knows how to show.
fn refuse(status: StatusCode, message: &str) -> Response {
    let body = json!({"error": {"message": message, "code": status.as_u16()}});
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
