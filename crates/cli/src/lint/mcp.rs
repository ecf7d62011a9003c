//! Tools straight from an MCP server. It is asked for its list, and no tool is ever called.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use crate::input::{Input, ServerArgs};

/// Long enough for `npx` to fetch the server first.
const PATIENCE: Duration = Duration::from_secs(120);
const TOKEN_VARIABLE: &str = "MASKSCOPE_MCP_TOKEN";

/// `server` is a command or a URL. Either may hold a key, so the input goes by the name that the server gives itself.
pub(super) fn read(server: &str, flags: &ServerArgs) -> Result<Input> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listed = runtime.block_on(async { tokio::time::timeout(PATIENCE, list(server)).await });
    let listed = listed.unwrap_or_else(|_| bail!("it gave no answer in {} seconds", PATIENCE.as_secs()));
    let (name, tools) = listed.map_err(|error| {
        let cause = maskscope_case::redact(&format!("{error:#}").replace(server, label(server)));
        anyhow::anyhow!("cannot list the tools of the MCP server {}: {cause}", label(server))
    })?;
    ensure!(!tools.is_empty(), "the MCP server {} lists no tools", label(server));
    let text = format!("{:#}\n", json!({"tools": tools}));
    let cases = vec![flags.reader().document(&text)];
    Ok(Input { name: format!("<mcp {name}>"), text, cases })
}

/// A command's program, or a URL without its query.
pub(super) fn label(server: &str) -> &str {
    server.trim().split([' ', '?']).next().unwrap_or_default()
}

async fn list(server: &str) -> Result<(String, Vec<Value>)> {
    let client = connect(server).await?;
    let introduction = json!(client.peer_info().as_deref());
    let name = introduction["serverInfo"]["name"].as_str().unwrap_or(label(server)).to_owned();
    let tools = client.list_all_tools().await;
    client.cancel().await?;
    let declared = |tool: &rmcp::model::Tool| json!({"name": tool.name, "inputSchema": tool.input_schema});
    Ok((name, tools?.iter().map(declared).collect()))
}

async fn connect(server: &str) -> Result<RunningService<RoleClient, ()>> {
    if server.starts_with("http://") || server.starts_with("https://") {
        // It fails only if there is one already.
        #[expect(deprecated, reason = "the other provider needs CMake to install the command")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut config = StreamableHttpClientTransportConfig::with_uri(server);
        config.auth_header = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty());
        return Ok(().serve(StreamableHttpClientTransport::from_config(config)).await?);
    }
    let words = shlex::split(server).context("its command has an unclosed quote")?;
    let (program, arguments) = words.split_first().context("its command is empty")?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env_remove(TOKEN_VARIABLE).kill_on_drop(true);
    Ok(().serve(TokioChildProcess::new(command).context("it does not start")?).await?)
}
