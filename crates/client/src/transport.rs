//! What a front end supplies: HTTP, a clock, and a way to stop.

use std::time::Duration;

use futures::channel::oneshot;
use futures::future::{FutureExt, LocalBoxFuture, Shared};
use futures::stream::LocalBoxStream;

/// Sends requests and tells the time. Dropping a future or a body must abort its request.
pub trait Transport {
    /// Resolves once the status is known. An error is the network's own description of it.
    fn send(&self, request: HttpRequest) -> LocalBoxFuture<'_, Result<HttpResponse, String>>;

    fn sleep(&self, time: Duration) -> LocalBoxFuture<'_, ()>;

    /// Time since any fixed moment.
    fn now(&self) -> Duration;

    /// In a browser, the page's origin.
    fn page_origin(&self) -> Option<String> {
        None
    }

    /// In a browser, whether anything answers at `url`, even if the page may not read the answer.
    fn answers_opaquely(&self, _url: String) -> LocalBoxFuture<'_, bool> {
        async { false }.boxed_local()
    }
}

/// A POST of JSON if it has a body, else a GET.
pub struct HttpRequest {
    pub url: String,
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
    pub body: Option<String>,
}

pub struct HttpResponse {
    pub status: u16,
    /// The value of the `Retry-After` header.
    pub retry_after: Option<String>,
    pub body: LocalBoxStream<'static, Result<Vec<u8>, String>>,
}

/// Stops a client's work when dropped. What had arrived by then is kept.
pub struct CancelOnDrop(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>);

pub(crate) type Cancelled = Shared<oneshot::Receiver<()>>;

pub(crate) fn cancellation() -> (CancelOnDrop, Cancelled) {
    let (sender, receiver) = oneshot::channel();
    (CancelOnDrop(sender), receiver.shared())
}
