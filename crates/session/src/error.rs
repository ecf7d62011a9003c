/// Why a question has no answer. A request that vLLM refuses is no error: see [`Overview`](crate::Overview).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Error {
    #[error("the server settings are unusable: {0}")]
    Settings(String),
    #[error("{0}")]
    Output(String),
    #[error("there are no masks to show. {0}")]
    NoMasks(String),
    #[error("there is no XGrammar grammar to show. {0}")]
    NoGrammar(String),
    #[error("the token of step {} is masked or ends the output, so no step follows it", step + 1)]
    PastTheEnd { step: usize },
    #[error("{0}")]
    Limit(String),
    #[error("the backend failed: {0}")]
    Guidance(String),
}

impl From<maskscope_matcher::TooComplex> for Error {
    fn from(error: maskscope_matcher::TooComplex) -> Self {
        Self::Limit(error.to_string())
    }
}

impl From<maskscope_serving::InvalidTarget> for Error {
    fn from(error: maskscope_serving::InvalidTarget) -> Self {
        Self::Settings(error.to_string())
    }
}
