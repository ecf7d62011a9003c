//! Renders a model's chat template as vLLM does, and says which part of the request each part of the prompt is.
//!
//! The crate reads no file and no clock, and all rendering for one [`Template`] shares one budget.
//!
//! ```
//! use maskscope_prompt::Template;
//! use maskscope_serving::Target;
//! use serde_json::json;
//!
//! let source = "{% for m in messages %}[{{ m.role }}] {{ m.content }}\n{% endfor %}[assistant]";
//! let target = Target::read(&json!({"chat_template": source})).unwrap();
//! let request = json!({"messages": [{"role": "user", "content": "Hello"}]});
//!
//! let prompt = Template::new(&request, &target, None, 0).unwrap().prompt(&request).unwrap();
//! assert_eq!(prompt.text, "[user] Hello\n[assistant]");
//! assert_eq!((&prompt.text[prompt.spans[0].bytes.clone()], &*prompt.spans[0].pointer), ("Hello", "/messages/0"));
//! ```

mod blame;
mod choice;
mod conversation;
mod jinja;
mod losses;
mod spans;
mod template;
mod view;

pub use template::Template;
pub use view::{Failure, FailureKind, Loss, LossKind, Prompt, Span, SpanKind};

/// The longest template that is compiled, in bytes.
pub const MAX_TEMPLATE_BYTES: usize = 1 << 20;

/// The longest prompt that is rendered, in bytes.
pub const MAX_PROMPT_BYTES: usize = 16 << 20;
