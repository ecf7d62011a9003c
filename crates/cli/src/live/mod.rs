//! The subcommands that talk to a running vLLM.

pub(crate) mod compare;
mod comparison_text;
pub(crate) mod eval;
mod http;
pub(crate) mod proxy;
pub(crate) mod remote;
mod run_folder;
mod summary_text;

use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, anyhow};
use maskscope_live::{ApiKey, CancelOnDrop, Client, FaultKind, ServerInfo};

use self::http::Http;

const DEFAULT_KEY_VARIABLE: &str = "VLLM_API_KEY";

/// How to talk to the server. The key is no flag, since command lines end up in logs and process lists.
#[derive(clap::Args)]
struct ConnectionArgs {
    /// The model to use [default: the request's if the server has it, else the server's first]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// The environment variable that holds the server's key [default: VLLM_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,

    /// How long the server may stay silent, before or during a reply
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    timeout: Duration,
}

impl ConnectionArgs {
    fn client<'a>(&self, http: &'a Http, url: &str) -> Result<Client<'a>> {
        let key = match &self.key_env {
            // The name is not echoed: someone may have given the key itself.
            Some(name) => env::var(name).ok().context("the variable that --key-env names is not set")?,
            None => env::var(DEFAULT_KEY_VARIABLE).unwrap_or_default(),
        };
        Ok(Client::new(http, url, ApiKey::new(&key), self.timeout)?)
    }
}

async fn connect(client: &Client<'_>, retries: u32) -> Result<ServerInfo> {
    client.connect_patiently(retries).await.map_err(|fault| match fault.kind {
        FaultKind::Unauthorized => {
            anyhow!("{fault} It is read from {DEFAULT_KEY_VARIABLE}, or the variable that --key-env names.")
        }
        _ => fault.into(),
    })
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim_end_matches('s').parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "give a number of seconds above 0, up to 86400".to_owned())
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// The first Ctrl-C stops the client, so that what has arrived is reported. A second one quits at once.
fn cancel_on_interrupt(handle: CancelOnDrop) {
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_err() {
            // Dropping the handle would cancel the run.
            std::future::pending::<()>().await;
        }
        drop(handle);
        if tokio::signal::ctrl_c().await.is_ok() {
            std::process::exit(130);
        }
    });
}
