use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

/// A fresh folder in which the command runs, and which is also its home.
pub(crate) struct Sandbox(pub(crate) PathBuf);

pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    /// It is named after the test, and holds `case.json`.
    pub(crate) fn with_case(case: &Value) -> Self {
        let name = std::thread::current().name().unwrap().replace("::", "-");
        let sandbox = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        let _ = fs::remove_dir_all(&sandbox.0);
        sandbox.write("case.json", format!("{case:#}"));
        sandbox
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_maskscope"));
        command.args(arguments).current_dir(&self.0).env_clear().env("HOME", &self.0).stdin(Stdio::null());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub(crate) fn smollm2_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../public/tokenizers/smollm2")
}

pub(crate) fn weather_call(arguments: &str) -> String {
    format!("<tool_call>\n{{\"name\": \"get_weather\", \"arguments\": {arguments}}}\n</tool_call>")
}

/// A strict weather tool under `hermes`, with one call for each of `arguments`.
pub(crate) fn weather_case(arguments: &[&str]) -> Value {
    let properties = json!({"location": {"type": "string"}, "unit": {"enum": ["celsius", "kelvin"]}});
    let function =
        json!({"name": "get_weather", "strict": true, "parameters": {"type": "object", "properties": properties}});
    json!({
        "request": {"tools": [{"type": "function", "function": function}]},
        "server": {"tool_call_parser": "hermes"},
        "outputs": Value::from_iter(arguments.iter().map(|arguments| json!({"text": weather_call(arguments)}))),
    })
}
