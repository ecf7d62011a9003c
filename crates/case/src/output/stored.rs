//! An observation as case files and links spell it.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::{Observation, Output, Reply, Response, ServerError, Source, token_ids};

const FORMS: &str = "an output is {\"text\": \"…\"}, {\"token_ids\": […]} or a saved vLLM response";

pub(super) fn read(value: &Value) -> Result<Observation, String> {
    let field = |key: &str| value.get(key).filter(|field| !field.is_null());
    let within = |key: &'static str| move |error: serde_json::Error| format!("in `{key}`: {error}");
    if let Some(error) = field("server_error") {
        return Ok(ServerError::deserialize(error).map_err(within("server_error"))?.into());
    }
    if let Some(log) = field("log") {
        return Ok(Observation::of_text(log.as_str().ok_or("`log` must be a string")?, Source::Log));
    }
    let reply = field("reply").map(Reply::deserialize).transpose().map_err(within("reply"))?;
    let output = match (field("token_ids"), &reply) {
        (Some(ids), _) => Output::TokenIds(token_ids(ids)?),
        (None, Some(reply)) => Output::Reply(reply.clone()),
        (None, None) => Output::Text(value.as_str().or(value["text"].as_str()).ok_or(FORMS)?.to_owned()),
    };
    let response = field("response").map(Response::deserialize).transpose().map_err(within("response"))?;
    let source = match (response, reply) {
        (None, None) => Source::Model,
        (response, reply) => {
            let content = if let Output::Text(text) = &output { text.clone() } else { String::new() };
            let reply = reply.unwrap_or(Reply { content, ..Reply::default() });
            Source::Response(Response { reply, ..response.unwrap_or_default() })
        }
    };
    let finish_reason = field("finish_reason").map(|reason| reason.as_str().ok_or("`finish_reason` must be a string"));
    Ok(Observation {
        output,
        chunks: field("chunks").map(chunks).transpose()?.unwrap_or_default(),
        finish_reason: finish_reason.transpose()?.map(str::to_owned),
        source,
    })
}

fn chunks(value: &Value) -> Result<Vec<usize>, &'static str> {
    let sizes = Vec::deserialize(value).ok().filter(|sizes: &Vec<usize>| !sizes.contains(&0));
    sizes.ok_or("`chunks` must be an array of whole numbers above 0, such as [1] or [3, 8]")
}

fn write(observation: &Observation) -> Value {
    let mut value = match (&observation.source, observation.log()) {
        (Source::Error(error), _) => return json!({"server_error": error}),
        (_, Some(log)) => return json!({"log": log}),
        _ => json!(observation.output),
    };
    if let Some(response) = observation.response() {
        if matches!(observation.output, Output::TokenIds(_)) {
            value["reply"] = json!(response.reply);
        }
        if *observation != observation.output.clone().into() {
            value["response"] = json!(response);
        }
    }
    if !observation.chunks.is_empty() {
        value["chunks"] = json!(observation.chunks);
    }
    if let Some(reason) = &observation.finish_reason {
        value["finish_reason"] = json!(reason);
    }
    value
}

impl Serialize for Observation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Observation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
