//! Every way to say how a server is started gives the same settings, and nothing is dropped in silence.

use maskscope_case::{Document, Form, Link, Reader};
use serde_json::{Value, json};

use crate::{read, weather_tools, written};

fn deployed(text: &str) -> Document {
    Reader::default().with_yaml().document(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn server(text: &str) -> Value {
    deployed(text).into_case().server
}

fn notes(text: &str) -> String {
    deployed(text).notes().join("\n")
}

/// Each starts `acme/luthier` on vLLM 0.31 with the `kimi_k2` parser.
const SPELLINGS: [&str; 27] = [
    "services:\n  db:\n    image: postgres:17\n  llm:\n    image: vllm/vllm-openai:v0.31.2\n    command:\n      - acme/luthier\n      - --enable-auto-tool-choice\n      - --tool-call-parser=kimi_k2\n",
    "services:\n  llm:\n    image: vllm/vllm-tpu:v0.31.0\n    command: >\n      --model acme/luthier --enable-auto-tool-choice\n      --tool-call-parser ${PARSER:-kimi_k2}\n    healthcheck:\n      test: [CMD, curl, localhost]\n",
    "x-base: &base\n  image: \"vllm/vllm-openai:v0.31.0-cu129\"\nservices:\n  llm:\n    <<: *base\n    entrypoint: [/bin/bash, -c]\n    command:\n      - |\n        pip install pillow\n        exec vllm serve acme/luthier \\\n          --enable-auto-tool-choice --tool-call-parser kimi_k2\n",
    "services:\n  llm:\n    image: vllm/vllm-openai:v0.31.0\n    command: |\n      --model acme/luthier\n      --enable-auto-tool-choice\n      --tool-call-parser kimi_k2\n",
    "apiVersion: v1\nkind: Service\n---\napiVersion: apps/v1\nkind: Deployment\nspec:\n  template:\n    spec:\n      containers:\n      - image: envoy:1.30\n      - image: mirror.example:5000/vllm/vllm-openai:v0.31.0@sha256:ab\n        args: [--model, $(MODEL), --enable-auto-tool-choice,\n               --tool-call-parser, kimi_k2]\n        env:\n        - {name: MODEL, value: acme/luthier}\n",
    "  containers:\n    - image: rocm/vllm:rocm7.0_vllm_0.31.1\n      command: [\"/bin/sh\", \"-c\"]\n      args: [\"vllm serve acme/luthier --enable-auto-tool-choice --tool-call-parser kimi_k2\"]\n",
    "apiVersion: v1\nkind: ConfigMap\ndata:\n  a.yaml: |\n    model: acme/luthier\n    enable-auto-tool-choice: true\n    tool-call-parser: hermes\n---\napiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: vllm/vllm-openai:v0.31.0\n    args: [--config, /etc/a.yaml, --tool-call-parser, kimi_k2]\n",
    r#"{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": "vllm/vllm-openai:v0.31.0", "args": ["acme/luthier", "--enable-auto-tool-choice", "--tool-call-parser", "kimi_k2"]}]}}"#,
    "image:\n  repository: vllm/vllm-openai\n  tag: 0.31\nmodel: acme/luthier\nextraArgs:\n  - --enable-auto-tool-choice\n  - --tool-call-parser kimi_k2\n",
    "servingEngineSpec:\n  modelSpec:\n  - name: a\n    repository: vllm/vllm-openai\n    tag: v0.31.0\n    modelURL: acme/luthier\n    enableTool: true\n    toolCallParser: kimi_k2\nrouterSpec:\n  repository: lmcache/lmstack-router\n",
    "vllm:\n  image: vllm/vllm-openai:v0.31.0\n  extraArgs:\n    model: acme/luthier\n    enable-auto-tool-choice: true\n    tool-call-parser: kimi_k2\n",
    "docker run -it --gpus all -v ~/vllm:/root/vllm --entrypoint '' vllm/vllm-openai:v0.31.0 \\\n bash -lc \"cd /app && vllm serve acme/luthier --enable-auto-tool-choice --tool-call-parser kimi_k2\"",
    "podman run --rm -p 8000:8000 --entrypoint vllm quay.io/ascend/vllm-ascend:v0.31.0rc1 serve acme/luthier --enable-auto-tool-choice --tool-call-parser kimi_k2",
    "apptainer run --nv docker://vllm/vllm-openai:v0.31.0 acme/luthier --enable-auto-tool-choice --tool-call-parser kimi_k2",
    "#!/bin/bash\npip install vllm==0.31.0\nM=acme/luthier\nTOOLS='--enable-auto-tool-choice --tool-call-parser kimi_k2'\nif [ -n \"$M\" ]; then vllm serve \"$M\" $TOOLS > log 2>&1; fi",
    "uvx vllm@0.31.0 serve --enable-auto-tool-choice acme/luthier\n  --tool-call-parser kimi_k2",
    "docker run vllm/vllm-openai:v0.31.0 --config a.yaml\n\n# a.yaml\nmodel: acme/luthier\nenable_auto_tool_choice: true\ntool_call_parser: kimi_k2\n",
    "cat > a.yaml <<EOF\nmodel: acme/luthier\nenable-auto-tool-choice: true\ntool-call-parser: kimi_k2\nEOF\ndocker run vllm/vllm-openai:v0.31.0 --config a.yaml",
    "(APIServer pid=1) INFO 02-03 04:05:06 [a.py:1] vLLM API server version 0.31.1.dev3+gabc\n(APIServer pid=1) INFO 02-03 04:05:06 [a.py:2] non-default args: {'model_tag': 'acme/luthier', 'enable_auto_tool_choice': True, 'tool_call_parser': 'kimi_k2'}\n(APIServer pid=1) INFO 02-03 04:05:07 [a.py:3] it's up",
    "llm-1 | INFO 02-03 04:05:06 [a.py:1]  ▄▄ ▄█ █  version 0.31.0\nllm-1 | INFO 02-03 04:05:06 [a.py:1]   █▄█▀ █  model   acme/luthier\nllm-1 | INFO 02-03 04:05:06 [a.py:2] non-default args: {'enable_auto_tool_choice': True, 'tool_call_parser': 'kimi_k2', 'compilation_config': {'mode': <Mode.NONE: 0>}}",
    "INFO 02-03 04:05:06 [a.py:1] args: Namespace(model='acme/luthier', enable_auto_tool_choice=True, tool_call_parser='kimi_k2', tool_parser_plugin='', chat_template=None, run=<function run at 0x7f>)\nINFO 02-03 04:05:09 [core.py:1] Initializing a V1 LLM engine (v0.31.0) with config: model='acme/luthier', dtype=torch.bfloat16",
    "FROM vllm/vllm-openai:v0.31.0\nRUN pip install pillow\nENTRYPOINT [\"vllm\", \"serve\"]\nCMD [\"acme/luthier\", \"--enable-auto-tool-choice\", \\\n  \"--tool-call-parser\", \"kimi_k2\"]",
    "[Service]\nEnvironment=\"P=kimi_k2\"\nExecStartPre=pip install vllm==0.31.0\nExecStart=vllm serve acme/luthier --enable-auto-tool-choice --tool-call-parser ${P}\n\n[Install]",
    "image:\u{a0}vllm/vllm-openai:v0.31.0\nenvironment:\n\u{a0}\u{a0}P: kimi_k2\ncommand:\u{a0}acme/luthier --enable-auto-tool-choice --tool-call-parser $$P",
    "image: vllm/vllm-openai:v0.31.0\nargs: [acme/luthier, --enable-auto-tool-choice, --tool-call-parser, kimi_k2]\nsidecar:\n  containers: [{name: agent}]",
    "Pulling image\nDone, it's here\nStarting\nINFO 02-03 04:05:06 [a.py:1] vLLM server version 0.31.0, serving model acme/luthier\nINFO 02-03 04:05:06 [a.py:2] non-default args: {'enable_auto_tool_choice': True, 'tool_call_parser': 'kimi_k2'}",
    "Here's my setup:\n```yaml\nimage: vllm/vllm-openai:v0.31.0\nargs: [acme/luthier, --enable-auto-tool-choice, --tool-call-parser, kimi_k2]\n```\n",
];

#[test]
fn every_spelling_gives_the_same_server() {
    let expected = json!({"vllm": "0.31", "enable_auto_tool_choice": true, "tool_call_parser": "kimi_k2"});
    for text in SPELLINGS {
        for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let document = deployed(&saved);
            assert_eq!((document.form(), &document.case().server), (Form::ServeCommand, &expected), "{saved}");
            assert_eq!(document.case().tokenizer.as_deref(), Some("acme/luthier"), "{saved}");
            assert_eq!(Link::of(&document).document().unwrap().case().server, expected, "{saved}");
        }
    }
}

#[test]
fn a_config_file_alone() {
    let text = "model: acme/luthier\nrevision: v2\nport: 80\ndefault-chat-template-kwargs:\n  enable_thinking: false\n\
                structured-outputs-config: '{\"backend\": \"guidance\"}'\n";
    let expected = json!({
        "enable_auto_tool_choice": false, "default_chat_template_kwargs": {"enable_thinking": false},
        "structured_outputs_config": {"backend": "guidance"},
    });
    let document = deployed(text);
    assert_eq!((&document.case().server, document.case().tokenizer.as_deref()), (&expected, Some("acme/luthier@v2")));
    assert_eq!((document.recognized().as_str(), document.notes()), ("a --config file for vLLM", &[][..]));
    assert!(Document::parse(text).unwrap_err().needs_yaml);
}

#[test]
fn variables_count_in_every_spelling() {
    for variables in [
        "env:\n- name: VLLM_ENFORCE_STRICT_TOOL_CALLING\n  value: \"0\"",
        "environment:\n  VLLM_ENFORCE_STRICT_TOOL_CALLING: 0",
        "environment: [VLLM_ENFORCE_STRICT_TOOL_CALLING=false]",
    ] {
        assert_eq!(server(&format!("image: vllm/vllm-openai\n{variables}"))["enforce_strict_tool_calling"], false);
    }
    let docker = "docker run -e VLLM_ENFORCE_STRICT_TOOL_CALLING=0 vllm/vllm-openai sh -c 'vllm serve m'";
    assert_eq!(server(docker)["enforce_strict_tool_calling"], false);
}

#[test]
fn plugins_and_gpt_oss_are_kept() {
    assert_eq!(server("vllm serve m --tool-parser-plugin ./p.py --tool-call-parser p")["tool_parser_plugin"], "./p.py");
    for line in ["vllm serve openai/gpt-oss-120b", "docker run vllm/vllm-openai --model /models/GPT_OSS_20b"] {
        assert_eq!(server(line)["model_type"], "gpt_oss");
    }
}

#[test]
fn sglang_is_read_with_its_own_flags() {
    let expected = json!({
        "sglang": "1.0", "tool_call_parser": "qwen", "tool_strict_level": "parameter",
        "structured_outputs_config": {"backend": "guidance"},
    });
    let flags = "--model-path acme/luthier --tool-call-parser qwen --grammar-backend llguidance";
    for text in [
        format!("SGLANG_TOOL_STRICT_LEVEL=2 python3 -m sglang.launch_server {flags} --port 30000"),
        format!("export SGLANG_TOOL_STRICT_LEVEL=2\nsglang serve {flags}"),
        format!(
            "image: lmsysorg/sglang:v1.0.1\ncommand: python3 -m sglang.launch_server {flags}\nenv: {{SGLANG_TOOL_STRICT_LEVEL: 2}}"
        ),
    ] {
        let document = deployed(&text);
        assert_eq!((&document.case().server, document.case().tokenizer.as_deref()), (&expected, Some("acme/luthier")));
        let report = Link::of(&document).bug_report("http://page/", "");
        assert_eq!(server(report.split("```sh\n").nth(1).unwrap().split("\n```").next().unwrap()), expected);
    }
    let log =
        "[2026-02-03 04:05:06] server_args=ServerArgs(model_path='acme/luthier', tool_call_parser='qwen', tp_size=1)";
    assert_eq!(server(log), json!({"sglang": "1.0", "tool_call_parser": "qwen"}));
}

#[test]
fn another_server_is_named() {
    for (text, name) in [
        ("./build/bin/llama-server -m a.gguf --jinja --chat-template chatml", "llama.cpp"),
        ("docker run -p 80:80 ghcr.io/ggml-org/llama.cpp:server-cuda -m a.gguf", "llama.cpp"),
        ("OLLAMA_HOST=0.0.0.0 ollama serve", "Ollama"),
        ("services:\n  a:\n    image: ollama/ollama", "Ollama"),
        ("lmdeploy serve api_server a/b --tool-call-parser qwen", "LMDeploy"),
    ] {
        assert_eq!(server(text), json!({"other": name}), "{text}");
        assert!(deployed(text).recognized().contains(name));
    }
}

#[test]
fn what_is_left_out_or_assumed_is_said() {
    for (text, said) in [
        ("vllm serve m --port 1 --logits-processors x --tool-cal-parser y", "--logits-processors, --tool-cal-parser."),
        ("image: vllm/vllm-openai:v0.31.0\noptions: --tool-call-parser hermes", "`tool-call-parser` is mentioned"),
        ("vllm serve m $EXTRA", "`$EXTRA` is not set here"),
        ("docker run nvcr.io/nvidia/vllm:26.01-py3 vllm serve m", "names no release"),
        ("docker run vllm/vllm-openai:v0.31.0 bash /start.sh", "flags are unknown"),
        ("vllm serve a --tool-call-parser hermes &\nvllm serve b", "2 servers; server 1 was read"),
        ("image: vllm/vllm-openai:v0.31.0\nenv_file: .env", "`env_file`"),
        ("INFO 02-03 04:05:06 [a.py:1] vLLM API server version 0.31.0", "flags are unknown"),
        ("curl h -d '{}'\n{\"choices\": []}", "line 2 is no response"),
        ("```\n{}\n```\nand\n```\nwhat?\n```", "first fenced block"),
    ] {
        assert!(notes(text).contains(said), "{text}: {}", notes(text));
    }
    assert_eq!(notes("vllm serve m --port 1 -tp 2"), "");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (text, cause) in [
        ("vllm serve m --tool-call-parser $P", "`$P`, which is not set here"),
        ("services:\n  db:\n    image: postgres", "starts no server"),
        ("image: vllm/vllm-openai\nargs:\n  {{- toYaml .Values.args }}\n  - a", "helm template"),
        ("ERROR 02-03 04:05:06 [a.py:1] It broke", "give it as an output"),
        (&format!("a0: &a0 x\n{laughs}"), "repeats more than"),
    ] {
        let error = Reader::default().with_yaml().document(text).unwrap_err();
        assert!(error.message.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_serve_line_and_tools_make_one_case() {
    let (line, tools) = ("vllm serve a/b \\\n  --tool-call-parser hermes", weather_tools());
    for text in [
        format!("{line}\n\n{tools:#}"),
        format!("{line}\n# it's mine\ntools = {tools}"),
        format!("{tools:#}\n\n{line}"),
        format!("I start it so:\n```sh\n{line}\n```\nand I don't get these:\n```json\n{tools:#}\n```"),
        format!("{line}\n\nreply = client.chat.completions.create(tools={tools})"),
    ] {
        let case = read(&text).into_case();
        assert_eq!((&case.request["tools"], &case.server["tool_call_parser"]), (&tools, &json!("hermes")), "{text}");
        assert_eq!(written(&text, "/tools/0/function/name"), "\"weather\"");
    }
}
