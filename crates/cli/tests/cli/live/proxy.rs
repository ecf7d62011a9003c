use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use reqwest::blocking::{Client, RequestBuilder};

use super::server::{Server, stall};
use super::{KEY, maskscope, printed};

const PAGE: &str = "https://page.example";

struct Proxy {
    process: Child,
    url: String,
}

impl Proxy {
    fn start(upstream: &Server) -> Self {
        let arguments = [&upstream.url, "--origin", "https://Page.example/maskscope/#v1=abc", "--port", "0"];
        let mut process =
            maskscope("proxy").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url: line.rsplit(' ').next().unwrap().to_owned() }
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        Client::builder().no_proxy().build().unwrap().request(method, format!("{}{route}", self.url))
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn a_named_origin_gets_through_and_can_read_a_401() {
    let proxy = Proxy::start(&Server::replay());
    assert!(proxy.url.starts_with("http://127.0.0.1:"));
    let models = |method| proxy.request(method, "/v1/models").header("origin", PAGE);
    for (request, status) in
        [(models(Method::OPTIONS), 204), (models(Method::GET).bearer_auth(KEY), 200), (models(Method::GET), 401)]
    {
        let response = request.send().unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["access-control-allow-origin"], PAGE);
    }
}

#[test]
fn other_origins_routes_and_methods_never_reach_the_server() {
    let server = Server::replay();
    let proxy = Proxy::start(&server);
    for origin in [None, Some("null"), Some("http://page.example"), Some("https://page.example.other.example")] {
        let request = origin
            .into_iter()
            .fold(proxy.request(Method::GET, "/version"), |request, origin| request.header("origin", origin));
        let response = request.send().unwrap();
        assert_eq!((response.status().as_u16(), response.headers().get("access-control-allow-origin")), (403, None));
    }
    for (method, route, status) in [(Method::POST, "/sleep", 404), (Method::DELETE, "/version", 405)] {
        assert_eq!(proxy.request(method, route).header("origin", PAGE).send().unwrap().status(), status);
        assert_eq!(server.requests(route).len(), 0);
    }
}

#[test]
fn a_redirect_leads_nowhere() {
    let elsewhere = Server::replay();
    let target = format!("{}/version", elsewhere.url);
    let server =
        Server::with_faults(move |_| Some((StatusCode::FOUND, [("location", target.clone())]).into_response()));
    let proxy = Proxy::start(&server);
    assert_eq!(proxy.request(Method::GET, "/version").header("origin", PAGE).send().unwrap().status(), 302);
    assert_eq!(elsewhere.requests("/version").len(), 0);
}

#[test]
fn a_stream_is_passed_on_before_it_ends() {
    let proxy = Proxy::start(&Server::with_faults(|_| Some(stall("data: 1\n\n".to_owned()))));
    let mut response =
        proxy.request(Method::POST, "/v1/completions").header("origin", PAGE).bearer_auth(KEY).send().unwrap();
    let mut start = [0; 7];
    response.read_exact(&mut start).unwrap();
    assert_eq!(&start, b"data: 1");
}

#[test]
fn an_origin_must_be_named_in_full() {
    let server = Server::replay();
    for origin in [&[][..], &["--origin", "*"], &["--origin", "https://*.example"], &["--origin", "null"]] {
        let (_, error) = printed(maskscope("proxy").args([&server.url, "--port", "0"]).args(origin), 2);
        assert!(error.contains("--origin"), "{error}");
    }
}
