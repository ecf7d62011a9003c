mod answers;
mod calls;
mod decisions;
mod recorded;
mod targets;

use maskscope_serving::{CompileFailure, Compilers, Constraint, Decision};
use serde_json::{Value, json};

/// Compilers that refuse a constraint only at the pointers given.
#[derive(Default)]
struct Refusing {
    xgrammar: Option<&'static str>,
    guidance: Option<&'static str>,
}

fn refuse_at(pointer: Option<&str>) -> Result<(), CompileFailure> {
    pointer.map_or(Ok(()), |pointer| Err(CompileFailure { pointer: pointer.to_owned(), message: "no good".to_owned() }))
}

impl Compilers for Refusing {
    fn xgrammar(&mut self, _: &Constraint) -> Result<(), CompileFailure> {
        refuse_at(self.xgrammar)
    }

    fn guidance(&mut self, _: &Constraint) -> Result<(), CompileFailure> {
        refuse_at(self.guidance)
    }
}

fn decide_with(request: &Value, server: Value, mut compilers: Refusing) -> Decision {
    maskscope_serving::decide(request, &serde_json::from_value(server).unwrap(), &mut compilers)
}

fn decide(request: &Value, server: Value) -> Decision {
    decide_with(request, server, Refusing::default())
}

fn request(parameters: Value, strict: Option<bool>, choice: &str) -> Value {
    let tool = json!({"type": "function", "function": {"name": "run", "parameters": parameters, "strict": strict}});
    let named = json!({"type": "function", "function": {"name": "run"}});
    json!({"tools": [tool], "tool_choice": if choice == "named" { named } else { json!(choice) }})
}
