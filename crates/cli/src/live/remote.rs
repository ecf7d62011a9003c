//! Has a running vLLM parse outputs with its own release and parsers, for `maskscope parse --url`.

use anyhow::Result;
use maskscope_live::ServerInfo;
use maskscope_live::compare::{ServerReply, parse_on_server};
use maskscope_reply::Reply;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::ConnectionArgs;
use super::http::Http;

#[derive(clap::Args)]
#[command(next_help_heading = "Live server")]
pub(crate) struct RemoteArgs {
    /// Also have this vLLM parse each output; it needs --enable-scale-out
    #[arg(long)]
    url: Option<String>,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub(crate) struct Remote<'a> {
    url: &'a str,
    connection: &'a ConnectionArgs,
    http: Http,
    runtime: Runtime,
    server: ServerInfo,
}

impl RemoteArgs {
    /// `None` without `--url`.
    pub(crate) fn connect(&self) -> Result<Option<Remote<'_>>> {
        let Self { url: Some(url), connection } = self else { return Ok(None) };
        let (http, runtime) = (Http::new(url)?, super::runtime()?);
        let server = runtime.block_on(super::connect(&connection.client(&http, url)?, 0))?;
        Ok(Some(Remote { url, connection, http, runtime, server }))
    }
}

impl Remote<'_> {
    pub(crate) fn parse(
        &self,
        request: &Value,
        output: &str,
        is_cut_off: bool,
        predicted: Option<&Reply>,
    ) -> Result<ServerReply> {
        let client = self.connection.client(&self.http, self.url)?;
        let model = self.server.model(self.connection.model.as_deref(), request["model"].as_str())?;
        let mut request = request.clone();
        if let Some(fields) = request.as_object_mut() {
            fields.insert("model".to_owned(), model.id.as_str().into());
        }
        Ok(self.runtime.block_on(parse_on_server(&client, &self.server, &request, output, is_cut_off, predicted))?)
    }
}
