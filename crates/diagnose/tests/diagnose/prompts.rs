use maskscope_analysis::Tokenizer;
use maskscope_case::Case;
use maskscope_diagnose::{Incident, Mark, Reasoning};
use serde_json::{Value, json};

use crate::{case, diagnose, fixed, hermes, outline, parser, reply, request, strict};

/// Prints the tools, and each past call as `call` says.
fn template(call: &str, ending: &str) -> String {
    format!(
        "{{% for t in tools or [] %}}{{{{ t | tojson }}}}\n{{% endfor %}}\
         {{% for m in messages %}}<{{{{ m.role }}}}>{{{{ m.content }}}}\
         {{% if m.tool_calls | length > 1 %}}{{{{ raise_exception('One call only') }}}}{{% endif %}}\
         {{% for c in m.tool_calls %}}{{% set f = c.function %}}{call}{{% endfor %}}<end>{{% endfor %}}\
         {{% if add_generation_prompt %}}<assistant>{ending}{{% endif %}}"
    )
}

const JSON_CALL: &str =
    "<tool_call>\n{\"name\": \"{{ f.name }}\", \"arguments\": {{ f.arguments | tojson }}}\n</tool_call>";
const XML_CALL: &str = "<tool_call>\n<function={{ f.name }}>\n{% for k, v in f.arguments | items %}\
    <parameter={{ k }}>\n{{ v }}\n</parameter>\n{% endfor %}</function>\n</tool_call>";

/// A question, and then one message with a call for each of `ports`, and their results.
fn chat(ports: &[&str]) -> Value {
    let call = |port: &&str| json!({"id": port, "type": "function", "function": {"name": "book", "arguments": json!({"port": port}).to_string()}});
    let mut messages = vec![json!({"role": "user", "content": "Book it."})];
    messages.extend(
        (!ports.is_empty())
            .then(|| json!({"role": "assistant", "tool_calls": Value::from_iter(ports.iter().map(call))})),
    );
    messages.extend(ports.iter().map(|port| json!({"role": "tool", "tool_call_id": port, "content": "Done"})));
    request(&json!({}), &json!({"messages": messages}))
}

fn with_template(request: Value, name: &str, template: &str, pasted: &[&str]) -> Case {
    case(request, json!({"tool_call_parser": name, "chat_template": template}), pasted)
}

fn findings(case: &Case) -> Vec<String> {
    let view = Incident::new(case, &Tokenizer::bytes()).prompt().unwrap();
    outline(&view.findings.into_iter().map(|finding| finding.cause).collect::<Vec<_>>())
}

const SPLIT: &str = "Put each past call in a message of its own, followed by its result";

#[test]
fn a_history_that_raises_is_split() {
    let case = with_template(chat(&["A", "B"]), "hermes", &template(JSON_CALL, ""), &[]);
    let diagnosis = diagnose(&case);
    assert_eq!(outline(&diagnosis.causes), [format!("prompt template-raises: {SPLIT}")]);
    assert_eq!(
        (diagnosis.causes[0].pointer.as_deref(), diagnosis.stages.prompt),
        (Some("/messages/1/tool_calls"), Mark::AtFault)
    );

    let fixed = fixed(&case);
    let roles: Vec<_> =
        fixed.request["messages"].as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "tool"]);
    assert_eq!((diagnose(&fixed).causes, diagnose(&fixed).stages.prompt), (vec![], Mark::Sound));
}

#[test]
fn llamas_habit_is_known_without_its_template() {
    let causes = |name| outline(&diagnose(&case(chat(&["A", "B"]), parser(name), &[])).causes);
    assert_eq!(causes("llama3_json"), [format!("prompt template-raises?: {SPLIT}")]);
    assert!(causes("hermes").is_empty());
}

#[test]
fn the_template_and_the_parser_must_agree() {
    let xml = template(XML_CALL, "");
    let mismatched = with_template(chat(&[]), "hermes", &xml, &[]);
    assert_eq!(
        findings(&mismatched),
        ["prompt format-mismatch: Start the server with `--tool-call-parser qwen3_coder`"]
    );
    assert!(findings(&fixed(&mismatched)).is_empty());

    let unnamed = case(chat(&[]), json!({"chat_template": template(JSON_CALL, "")}), &[]);
    assert_eq!(findings(&unnamed), ["prompt parser-suggested: Start the server with `--tool-call-parser hermes`"]);

    let tight = template(&JSON_CALL.replace("\": ", "\":"), "");
    assert_eq!(findings(&with_template(strict(chat(&[])), "hermes", &tight, &[])), ["prompt grammar-mismatch"]);
    assert_eq!(
        findings(&with_template(chat(&["a</parameter>b"]), "qwen3_coder", &xml, &[])),
        ["prompt past-call-misread"]
    );
}

#[test]
fn tools_that_never_reach_the_prompt_explain_an_unknown_tool() {
    let (guessed, sound) = (hermes("{}").replace("book", "reserve"), reply(None, &[r#"{"port": "A"}"#], "tool_calls"));
    let diagnosis = diagnose(&with_template(chat(&[]), "hermes", "{{ messages[0].content }}", &[&guessed, &sound]));
    assert_eq!(
        outline(&diagnosis.outputs[0].causes),
        ["prompt tools-not-in-prompt", "model unknown-tool: Mark `book` strict"]
    );
    assert_eq!(diagnosis.outputs[1].causes, []);
}

#[test]
fn reasoning_in_the_prompt_sets_where_the_grammar_and_the_parser_start() {
    let call = hermes(r#"{"port": "A"}"#);
    let run = |ending| {
        let mut case = with_template(chat(&[]), "hermes", &template(JSON_CALL, ending), &[&call]);
        case.server["reasoning_parser"] = "deepseek_r1".into();
        let reasoning = Incident::new(&case, &Tokenizer::bytes()).prompt().unwrap().reasoning;
        (reasoning, diagnose(&case).outputs[0].causes.first().map(|cause| cause.code.clone()))
    };
    assert_eq!(run("<think>\n"), (Some(Reasoning::Opened), Some("call-in-reasoning".to_owned())));
    assert_eq!(run("<think></think>\n").0, Some(Reasoning::Closed));
    assert_eq!(
        findings(&with_template(chat(&[]), "hermes", &template(JSON_CALL, "<think>"), &[])),
        ["prompt reasoning-unparsed"]
    );
}
