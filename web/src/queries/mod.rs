//! Everything that the page can ask the worker. To add a question, implement [`Query`] and list it in `dispatch`.

pub mod case;
pub mod graph;
pub mod lint;
pub mod live;
pub mod opinion;
pub mod source;
pub mod step;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::worker::{Desk, Response};

/// A question for the worker, with the code that answers it there.
pub trait Query: Serialize + DeserializeOwned + 'static {
    type Reply: Serialize + DeserializeOwned + 'static;

    const PACE: Pace = Pace::Prompt;

    /// After this long the worker counts as stuck, and is replaced.
    const SECONDS: u32 = 30;

    fn answer(self, desk: &mut Desk) -> Result<Self::Reply, Failure>;

    /// The names and object URLs of files to put on the desk first.
    fn files(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn name() -> &'static str {
        std::any::type_name::<Self>()
    }
}

pub(crate) fn dispatch(name: &str, body: &str, desk: &mut Desk) -> Response {
    macro_rules! one_of {
        ($($query:ty,)*) => {$(
            if name == <$query>::name() {
                return answer::<$query>(body, desk);
            }
        )*};
    }
    one_of![
        case::Export,
        case::LoadTokenizer,
        case::Open,
        case::Ping,
        graph::Draw,
        graph::Position,
        lint::Findings,
        lint::Preview,
        lint::Rewrite,
        lint::Settings,
        opinion::Compare,
        opinion::Subjects,
        live::Poll,
        live::Start,
        live::Summarize,
        source::Locate,
        source::PointerAt,
        step::Explain,
        step::Extend,
        step::Mask,
        step::Strip,
        step::Tokens,
        step::Why,
    ];
    Err(Failure(format!("the engine does not know {name}; reload the page")))
}

fn answer<Q: Query>(body: &str, desk: &mut Desk) -> Response {
    Ok(serde_json::to_string(&serde_json::from_str::<Q>(body)?.answer(desk)?)?)
}

/// When a query takes its turn. Earlier variants go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// It changes the desk. The latest of each kind is sent again to a worker that replaces this one.
    Setup,
    /// The mask, which the user watches while typing or stepping.
    First,
    /// The user is waiting for it.
    Prompt,
    /// It may be slow, so a view that watches it waits for a pause in the typing.
    Idle,
}

/// Why a query has no reply, as a sentence for the user. `?` makes one from any error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure(pub String);

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// One step of one output: the mask before the token with that index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct At {
    pub output: usize,
    pub step: usize,
}

/// Which tokenizer a session uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TokenizerUse {
    Bytes,
    /// The one from the last [`case::LoadTokenizer`].
    Loaded,
    /// The case's own is not here yet. vLLM's decisions are known without it, but no output is traced.
    Missing,
}
