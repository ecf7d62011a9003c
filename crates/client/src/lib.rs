//! vLLM's HTTP protocol, over a [`Transport`] that the caller supplies. Programs use it through `maskscope-live`.
//!
//! ```
//! use maskscope_client::Endpoint;
//!
//! let endpoint = Endpoint::parse("gpu-box:8000/v1/chat/completions")?;
//! assert_eq!(endpoint.url("/tokenize"), "http://gpu-box:8000/tokenize");
//! # Ok::<(), maskscope_client::Fault>(())
//! ```

mod connection;
mod endpoint;
mod fault;
mod generation;
mod routes;
mod text;
mod transport;

pub use connection::Client;
pub use endpoint::{ApiKey, Endpoint};
pub use fault::{Fault, FaultKind};
pub use generation::{Call, Generation, Timing};
pub use routes::{ALL_ROUTES, CHAT, COMPLETIONS, Logprob, Model, ROUTES, Scored, ServerInfo};
pub use text::{excerpt, name_list, percent};
pub use transport::{CancelOnDrop, HttpRequest, HttpResponse, Transport};
