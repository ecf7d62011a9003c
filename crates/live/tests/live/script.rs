//! A transport that answers from a closure. Sleeping takes no real time.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::task::Poll;
use std::time::Duration;

use futures::executor::block_on;
use futures::future::{self, LocalBoxFuture};
use futures::{FutureExt, StreamExt, stream};
use maskscope_live::eval::{Evaluation, Pace, Record, Results, Settings, Suite};
use maskscope_live::{ApiKey, Client, Fault, HttpRequest, HttpResponse, Transport};
use serde_json::{Value, json};

pub(crate) const KEY: &str = "sk-test-123";
pub(crate) const TIMEOUT: Duration = Duration::from_secs(1000);

pub(crate) type Reply = Result<HttpResponse, String>;
type Responder<'a> = Box<dyn Fn(&str, &Value) -> Reply + 'a>;

pub(crate) struct Script<'a> {
    respond: Responder<'a>,
    pub origin: Option<String>,
    pub is_listening: bool,
    /// The bodies of the POST requests so far.
    pub sent: RefCell<Vec<Value>>,
    /// The pauses that ran to their end, other than time-outs.
    pub pauses: RefCell<Vec<Duration>>,
    pub most_in_flight: Cell<usize>,
    in_flight: Cell<usize>,
}

impl<'a> Script<'a> {
    /// A server that answers every route with `respond`.
    pub(crate) fn routes(respond: impl Fn(&str, &Value) -> Reply + 'a) -> Self {
        Self {
            respond: Box::new(respond),
            origin: None,
            is_listening: true,
            sent: RefCell::default(),
            pauses: RefCell::default(),
            most_in_flight: Cell::new(0),
            in_flight: Cell::new(0),
        }
    }

    /// A vLLM 0.35 that answers POST requests with `respond`.
    pub(crate) fn new(respond: impl Fn(&Value) -> Reply + 'a) -> Self {
        Self::routes(move |route, body| match route {
            "/version" => status(200, r#"{"version": "0.35.0"}"#),
            "/v1/models" => status(200, r#"{"data": [{"id": "tiny", "root": "/models/tiny", "max_model_len": 64}]}"#),
            "/tokenize" => status(200, r#"{"tokens": [1, 2, 3, 4]}"#),
            _ => respond(body),
        })
    }

    pub(crate) fn client(&self) -> Client<'_> {
        Client::new(self, "localhost:8000", ApiKey::new(KEY), TIMEOUT).unwrap()
    }

    pub(crate) fn start(&self, suite: &[Value], settings: Settings) -> Evaluation {
        let text: String = suite.iter().map(|line| format!("{line}\n")).collect();
        let server = block_on(self.client().connect()).unwrap();
        Evaluation::new(Suite::parse("suite", &text).unwrap(), &server, None, settings).unwrap()
    }

    /// Returns what stopped the run early.
    pub(crate) fn finish(&self, evaluation: &mut Evaluation, retries: u32) -> Option<Fault> {
        let Ok(stopped) =
            block_on(evaluation.run(&self.client(), Pace { concurrency: 3, retries }, |_| Ok::<_, Infallible>(())));
        stopped
    }

    pub(crate) fn run(&self, suite: &[Value]) -> Results {
        let mut evaluation = self.start(suite, Settings::default());
        self.finish(&mut evaluation, 0);
        evaluation.results().clone()
    }

    pub(crate) fn one(&self, request: Value) -> Record {
        self.run(&[request]).records.remove(0)
    }
}

impl Transport for Script<'_> {
    fn send(&self, request: HttpRequest) -> LocalBoxFuture<'_, Reply> {
        async move {
            assert_eq!(request.authorization, Some(format!("Bearer {KEY}")));
            let body: Value = request.body.map_or(Value::Null, |body| body.parse().unwrap());
            self.sent.borrow_mut().extend(Some(body.clone()).filter(Value::is_object));
            self.in_flight.set(self.in_flight.get() + 1);
            self.most_in_flight.set(self.most_in_flight.get().max(self.in_flight.get()));
            yield_times(2).await;
            self.in_flight.set(self.in_flight.get() - 1);
            (self.respond)(request.url.strip_prefix("http://localhost:8000").unwrap(), &body)
        }
        .boxed_local()
    }

    fn sleep(&self, time: Duration) -> LocalBoxFuture<'_, ()> {
        async move {
            yield_times(10).await;
            self.pauses.borrow_mut().extend(Some(time).filter(|time| *time != TIMEOUT));
        }
        .boxed_local()
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn page_origin(&self) -> Option<String> {
        self.origin.clone()
    }

    fn answers_opaquely(&self, _: String) -> LocalBoxFuture<'_, bool> {
        future::ready(self.is_listening).boxed_local()
    }
}

async fn yield_times(mut times: u32) {
    future::poll_fn(|context| {
        times -= 1;
        context.waker().wake_by_ref();
        if times == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

pub(crate) fn status(status: u16, body: &str) -> Reply {
    chunks(vec![Ok(body.into())]).map(|response| HttpResponse { status, ..response })
}

pub(crate) fn chunks(chunks: Vec<Result<Vec<u8>, String>>) -> Reply {
    Ok(HttpResponse { status: 200, retry_after: None, body: stream::iter(chunks).boxed_local() })
}

pub(crate) fn reply(content: &str, calls: &[(&str, &str)], finish_reason: &str) -> Reply {
    let calls: Vec<_> =
        calls.iter().map(|(name, arguments)| json!({"function": {"name": name, "arguments": arguments}})).collect();
    let choice = json!({"message": {"content": content, "tool_calls": calls}, "finish_reason": finish_reason});
    status(200, &json!({"choices": [choice]}).to_string())
}

pub(crate) fn text(content: &str) -> Reply {
    reply(content, &[], "stop")
}

pub(crate) fn call(arguments: &str) -> Reply {
    reply("", &[("weather", arguments)], "tool_calls")
}

pub(crate) const PARIS: &str = r#"{"city": "Paris"}"#;

/// A request with two tools, plus the fields of `more`.
pub(crate) fn request(question: &str, more: Value) -> Value {
    let properties = json!({"city": {"type": "string"}, "days": {"type": "integer"}});
    let weather =
        json!({"name": "weather", "parameters": {"type": "object", "properties": properties, "required": ["city"]}});
    let mut request = json!({
        "messages": [{"role": "user", "content": question}],
        "tools": [{"type": "function", "function": weather}, {"type": "function", "function": {"name": "ping"}}],
    });
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    request
}

/// Requests whose question and id are their number.
pub(crate) fn numbered(count: usize) -> Vec<Value> {
    (0..count).map(|number| request(&number.to_string(), json!({"id": number}))).collect()
}

pub(crate) fn number_of(body: &Value) -> usize {
    body["messages"][0]["content"].as_str().unwrap().parse().unwrap()
}
