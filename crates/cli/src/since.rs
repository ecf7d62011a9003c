//! The flag that names a second set of settings, to show what changes between the two.

use anyhow::{Context, Result, ensure};
use maskscope_serving::Target;
use serde_json::Value;

#[derive(clap::Args)]
pub(crate) struct SinceArgs {
    /// Show what changes from other settings to these. Name what differs, such as tool_strict_level=auto or vllm=0.30
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = parse_setting)]
    since: Vec<(String, Value)>,
}

impl SinceArgs {
    /// `server` with the named settings replaced, if the flag was given.
    pub(crate) fn before(&self, server: &Value) -> Result<Option<Target>> {
        const SERVERS: [&str; 3] = ["vllm", "sglang", "other"];
        if self.since.is_empty() {
            return Ok(None);
        }
        let mut before = server.clone();
        for (key, value) in &self.since {
            if SERVERS.contains(&key.as_str()) {
                SERVERS.iter().for_each(|name| before[name] = Value::Null);
            }
            before[key] = value.clone();
        }
        let target = Target::read(&before).context("--since is unusable")?;
        let known = target.to_value();
        for (key, value) in &self.since {
            ensure!(value.is_null() || !known[key].is_null(), "--since names `{key}`, which is not a setting");
        }
        Ok(Some(target))
    }
}

/// An empty value stands for the server's default.
fn parse_setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE, such as tool_strict_level=auto")?;
    let value = match value.trim() {
        "" => Value::Null,
        switch @ ("true" | "false") => Value::Bool(switch == "true"),
        word => word.into(),
    };
    Ok((key.trim().trim_start_matches('-').replace('-', "_"), value))
}
