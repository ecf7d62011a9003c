//! Everything that the page can ask the worker. To add a question, implement [`Query`] and list it in `dispatch`.

pub mod audit;
pub mod case;
pub mod check;
pub mod find;
pub mod graph;
pub mod incident;
pub mod lint;
pub mod live;
pub mod opinion;
pub mod reply;
pub mod source;
pub mod step;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::worker::{Response, Workspace};

/// A question for the worker, with the code that answers it there.
pub trait Query: Serialize + DeserializeOwned + 'static {
    type Reply: Serialize + DeserializeOwned + 'static;

    const PACE: Pace = Pace::Prompt;

    /// Whether only the full worker answers it, which keeps its code out of the first download.
    const IS_FULL: bool = false;

    /// After this long the worker counts as stuck, and is replaced.
    const SECONDS: u32 = 30;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure>;

    /// The names and object URLs of files to put in the workspace first.
    fn files(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn name() -> &'static str {
        std::any::type_name::<Self>()
    }
}

pub(crate) fn dispatch<const IS_FULL: bool>(name: &str, body: &str, workspace: &mut Workspace) -> Response {
    macro_rules! one_of {
        ($($query:ty,)*) => {$(
            if const { IS_FULL || !<$query>::IS_FULL } {
                if name == <$query>::name() {
                    return answer::<$query>(body, workspace);
                }
            }
        )*};
    }
    one_of![
        audit::Poll,
        audit::Start,
        case::Export,
        case::LoadTokenizer,
        case::Open,
        case::Ping,
        case::ReadYaml,
        check::Check,
        graph::Draw,
        find::Find,
        graph::Position,
        incident::Diagnose,
        incident::Render,
        incident::Report,
        lint::Apply,
        lint::Findings,
        lint::Preview,
        lint::Settings,
        opinion::Compare,
        opinion::Subjects,
        live::Poll,
        live::Start,
        live::Summarize,
        reply::Parse,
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

fn answer<Q: Query>(body: &str, workspace: &mut Workspace) -> Response {
    Ok(serde_json::to_string(&crate::json::read::<Q>(body)?.answer(workspace)?)?)
}

/// When a query takes its turn. Earlier variants go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// It changes the workspace. The latest of each kind is sent again to a worker that replaces this one.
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
