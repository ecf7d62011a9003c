//! A comparison that was recorded on a real server, for those who have none at hand.

use gloo_net::http::Request;
use maskscope_case::{Document, Link};
use maskscope_web::queries::live::NamedText;

use super::runs::Run;

/// `None` if its files cannot be fetched.
pub(super) async fn fetch() -> Option<Run> {
    let case = Link::of(&Document::parse(&read("case.json").await?.text).ok()?);
    Some(Run::new(Some(case), read("comparison.json").await?))
}

async fn read(name: &str) -> Option<NamedText> {
    let response = Request::get(&format!("recorded/{name}")).send().await.ok().filter(|response| response.ok())?;
    Some(NamedText { name: name.to_owned(), text: response.text().await.ok()? })
}
