mod jinja;
mod requests;
mod spans;

use maskscope_prompt::{Failure, Prompt, Template};
use maskscope_serving::Target;
use serde_json::{Value, json};

/// 29 February 2028, 07:05:09.
const NOW: i64 = 1_835_420_709;

/// A template with a tool list, reasoning, calls and results.
const CHAT: &str = r"
{%- if tools %}<tools>
{% for tool in tools %}{{ tool.function | tojson }}
{% endfor %}</tools>
{% endif %}
{%- for message in messages %}<{{ message.role }}>
{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}
{{- message.content | trim }}
{%- for call in message.tool_calls %}<call>{{ call.function.name }} {{ call.function.arguments | tojson }}</call>{% endfor %}<end>
{% endfor %}
{%- if add_generation_prompt %}<assistant>
{% endif %}";

fn on_server(server: &Value, request: &Value) -> Result<Prompt, Failure> {
    Template::new(request, &Target::read(server).unwrap(), None, NOW)?.prompt(request)
}

fn render(template: &str, request: &Value) -> Result<Prompt, Failure> {
    on_server(&json!({"chat_template": template}), request)
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn call(name: &str, arguments: &str) -> Value {
    json!({"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn tool(name: &str, properties: &Value) -> Value {
    json!({"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}})
}
