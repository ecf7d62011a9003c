use std::fs;
use std::path::Path;
use std::process::Command;

use expect_test::expect;
use maskscope_live::compare::{ArmVerdict, Check, Comparison, Layer, Serving, Topic};
use maskscope_live::{FaultKind, Symptom};
use serde_json::{Value, json};

use super::server::{Server, reset, stall, status};
use super::{maskscope, printed, repository, scratch};

const RENDER: &str = "/v1/chat/completions/render";

fn command_on(server: &Server, file: &Path) -> Command {
    let mut command = maskscope("compare");
    command.arg(file).args(["--url", &server.url]).env("MASKSCOPE_TOKENIZER", repository("public/tokenizers/smollm2"));
    command
}

fn command(server: &Server, case: &str) -> Command {
    command_on(server, &repository(&format!("tests/live/cases/{case}.json")))
}

#[track_caller]
fn compare(server: &Server, case: &str, more: &[&str], status: i32) -> Comparison {
    serde_json::from_str(&printed(command(server, case).arg("--json").args(more), status).0).unwrap()
}

fn check(comparison: &Comparison, topic: Topic) -> &Check {
    comparison.checks.iter().find(|check| check.topic == topic).unwrap()
}

#[test]
fn the_report_tells_the_whole_story() {
    let (report, _) = printed(&mut command(&Server::replay(), "off-by-default"), 1);
    let untimed = report.lines().filter(|line| !line.contains(" tokens in ")).map(|line| format!("{line}\n"));
    expect![[r#"
        HuggingFaceTB/SmolLM2-135M-Instruct on vLLM 0.35.0, temperature 0, 207 prompt tokens
        The case builds no grammar, so the constrained arm uses the one that `--tool-strict-level parameter` would build.

             ok  The tokenizer matches the server's on 97 tokens.
             ok  The prompt holds every tool.
             ok  As predicted, the server builds no grammar for this request.
             ok  The server's parser gives the predicted replies.

        Unconstrained: invalid
          | <tool_call>
          | {"name": "weather", "arguments": {"temperature": 25, "celsius": 10}}
          | </tool_call><|im_end|>
          call: weather {"temperature":25,"celsius":10}
          unknown tool: `weather` is not among the request's tools.
          fix in the grammar: Nothing enforced this. Mark the tool `strict`, or start vLLM with `--tool-strict-level parameter`.
          Our masks refuse token 11. `weather` is not a declared tool; expected `get_weather`.

        Constrained: valid call
          | <tool_call>
          | {"name": "get_weather", "arguments": {"city": "Paris", "unit": "celsius"}}
          | </tool_call><|im_end|>
          call: get_weather {"city":"Paris","unit":"celsius"}
          Our masks allow all 38 tokens.

        As the server runs it: invalid
          | <tool_call>
          | {"name": "weather", "arguments": {"temperature": 25, "celsius": 10}}
          | </tool_call><|im_end|>
          call: weather {"temperature": 25, "celsius": 10}
          unknown tool: `weather` is not among the request's tools.
          fix in the grammar: Nothing enforced this. Mark the tool `strict`, or start vLLM with `--tool-strict-level parameter`.
          Our masks refuse token 11. `weather` is not a declared tool; expected `get_weather`.

        The arms part at token 11: the model wanted `weather` (25.4%), which is masked, and wrote `get` (8.5%). No tool's name starts with `weather`; expected `get_weather`.
        Constraints are off for the plain request. Its token 11 is one that the constrained arm's grammar masks.

        Constrained steps (13 of 38; --steps shows all)
        step  wrote                allowed  mask removed     the model wanted
           8  name 91.1%                 4  8.8% to 8.9%     name 91.1%  |  type 3.1% masked  |  weather 1.2% masked  |  location 0.9% masked
          11  get 8.5%                   3  90.7% to 91.1%   weather 25.4% masked  |  find 21.0% masked  |  get 8.5%  |  Paris 6.4% masked
          13  weather 80.5%              3  19.3% to 19.5%   weather 80.5%  |  temperature 3.1% masked  |  tem 3.0% masked  |  city 2.5% masked
          14  ", 85.6%                   2  14.2%            ", 85.6%  |  _ 11.4% masked  |  . 0.6% masked  |  - 0.4% masked
          19  city 19.7%                 4  74.6% to 75.4%   temperature 21.2% masked  |  city 19.7%  |  type 15.8% masked  |  c 4.9%
          21  ␣" 70.2%                 233  28.7% to 29.0%   ␣" 70.2%  |  ␣{" 24.9% masked  |  ␣{ 2.4% masked  |  {" 0.8% masked
          23  ", 59.0%               48801  33.0% to 33.1%   ", 59.0%  |  "}, 31.4% masked  |  " 7.6%  |  "} 1.6% masked
          25  unit 21.6%                 4  77.9% to 78.4%   temperature 25.3% masked  |  type 24.5% masked  |  unit 21.6%  |  units 5.4% masked
          27  ␣" 58.3%                 162  40.7% to 41.0%   ␣" 58.3%  |  ␣{" 37.6% masked  |  ␣{ 1.4% masked  |  ␣[" 0.9% masked
          28  c 65.8%                    6  32.7% to 33.3%   c 65.8%  |  temperature 8.8% masked  |  C 8.5% masked  |  ° 2.9% masked
          30  "} 9.4%                    2  81.6%            ", 49.3% masked  |  "}, 31.8% masked  |  "} 9.4%  |  " 9.0%
          31  } 36.8%                    1  63.2%            }, 59.3% masked  |  } 36.8%  |  }} 2.3% masked  |  ," 0.5% masked
          32  ⏎ 66.7%                    1  33.3%            ⏎ 66.7%  |  <|im_end|> 32.9% masked  |  ␣⏎ 0.1% masked  |  ⏎⏎ 0.1% masked
    "#]].assert_eq(&untimed.collect::<String>());
}

#[test]
fn the_first_two_arms_differ_only_in_the_grammar() {
    let server = Server::replay();
    compare(&server, "off-by-default", &[], 1);
    let bodies = server.requests("/v1/completions").into_iter().map(|body| body.parse::<Value>().unwrap());
    let mut arms: Vec<_> = bodies.filter(|body| body["stream"] == true).collect();
    let grammars = arms.iter_mut().filter_map(|arm| arm.as_object_mut().unwrap().remove("structured_outputs"));
    assert_eq!(grammars.count(), 1);
    assert_eq!(arms[0], arms[1]);
    assert_eq!((&arms[0]["temperature"], &arms[0]["skip_special_tokens"]), (&json!(0.0), &json!(false)));
}

/// The plain request's logprobs come after the mask: the written token's rose by exactly what the mask removed.
#[test]
fn the_removed_probability_agrees_with_the_servers_own_renormalisation() {
    let comparison = compare(&Server::replay(), "suppression", &[], 1);
    let is_served = |request: &str| request.contains("sunny") && request.contains("top_logprobs");
    let stream = &super::server::RECORDING.iter().find(|exchange| is_served(&exchange.request)).unwrap().response;
    let events = stream.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok());
    let after: Vec<_> =
        events.filter_map(|event| event["choices"][0]["logprobs"]["content"][0]["logprob"].as_f64()).collect();
    let steps = &comparison.samples[0].steps;
    assert_eq!(steps.len(), after.len());
    for (step, after) in steps.iter().zip(after) {
        let removed = 1.0 - step.written.probability / after.exp();
        assert!(
            step.removed.low - 1e-3 <= removed && removed <= step.removed.high + 1e-3,
            "{removed} against {step:?}"
        );
    }
    assert!(steps[0].removed.low > 0.5, "the mask took the call away");
}

#[test]
fn suppression_is_put_down_to_the_request() {
    let comparison = compare(&Server::replay(), "suppression", &[], 1);
    let [free, bound, served] = &comparison.samples[0].arms;
    assert_eq!(free.calls.len(), 1);
    for arm in [bound, served] {
        let diagnosis = &arm.diagnoses[0];
        assert_eq!((diagnosis.symptom, diagnosis.layer), (Symptom::NoCall, Layer::Request));
        assert_eq!(arm.masks.as_ref().unwrap().refused_step, None);
    }
}

#[test]
fn without_render_the_plain_request_still_shows_whether_constraints_are_on() {
    let server = Server::with_faults(|exchange| (exchange.route == RENDER).then(|| status(403, "disabled")));
    for (case, serving) in [("off-by-default", Serving::Unconstrained), ("suppression", Serving::Constrained)] {
        let comparison = compare(&server, case, &[], 1);
        assert_eq!((check(&comparison, Topic::Tag).holds, comparison.samples[0].serving), (None, serving));
    }
}

#[test]
fn a_wrong_prediction_is_shown_with_the_flags_that_explain_it() {
    let comparison =
        compare(&Server::replay(), "off-by-default", &["--tool-strict-level", "parameter", "--vllm", "0.34"], 1);
    let tag = check(&comparison, Topic::Tag);
    assert!(tag.message.contains("--tool-call-parser hermes --tool-strict-level auto"), "{tag:?}");
    assert!(tag.details[0].starts_with("/structural_tag: predicted {"), "{tag:?}");
    assert!(check(&comparison, Topic::Settings).message.contains("runs vLLM 0.35.0"));
}

#[test]
fn samples_have_seeds_of_their_own() {
    let arguments = ["--samples", "2", "--temperature", "0.8", "--top-tokens", "5"];
    let comparison = compare(&Server::replay(), "strict", &arguments, 0);
    assert_eq!(comparison.samples.iter().map(|sample| sample.seed).collect::<Vec<_>>(), [0, 1]);
    assert_ne!(comparison.samples[0].arms[0].token_ids, comparison.samples[1].arms[0].token_ids);
}

#[test]
fn dropped_tools_are_noticed_though_the_question_names_the_tool() {
    let comparison = compare(&Server::replay(), "dropped-tools", &[], 1);
    assert!(comparison.prompt.contains("get_weather"));
    assert_eq!(check(&comparison, Topic::Template).holds, Some(false));
    assert_eq!(comparison.samples[0].arms[2].verdict, ArmVerdict::CutOff);
}

#[test]
fn another_vocabulary_gets_a_warning_and_no_masks() {
    let server = Server::with_faults(|exchange| {
        (exchange.route == "/detokenize").then(|| status(200, r#"{"prompt": "get_weather"}"#))
    });
    let comparison = compare(&server, "off-by-default", &[], 1);
    assert_eq!(check(&comparison, Topic::Vocabulary).holds, Some(false));
    assert!(comparison.arms().all(|arm| arm.masks.is_none()));
    assert_eq!(comparison.samples[0].arms[1].verdict, ArmVerdict::ValidCall);
}

#[test]
fn a_streamed_grammar_error_names_the_keyword_and_spares_the_other_arm() {
    let comparison = compare(&Server::replay(), "bad-schema", &[], 2);
    let [free, _, served] = &comparison.samples[0].arms;
    let fault = served.fault.as_ref().unwrap();
    assert!(fault.message.contains("status 200") && fault.cure.contains("$ref"), "{fault}");
    assert_eq!((&free.fault, free.token_ids.len()), (&None, 8));
}

#[test]
fn a_time_out_and_a_broken_stream_keep_the_partial_output() {
    for (end, kind, timeout) in
        [(stall as fn(_) -> _, FaultKind::Timeout, "3"), (reset, FaultKind::BrokenStream, "300")]
    {
        let server = Server::with_faults(move |exchange| exchange.stream_start().map(end));
        for arm in compare(&server, "off-by-default", &["--timeout", timeout], 2).arms() {
            assert_eq!(arm.fault.as_ref().unwrap().kind, kind);
            assert!(arm.text.starts_with("<tool_call>"), "{arm:?}");
        }
    }
}

#[test]
fn a_missing_key_is_named() {
    let (_, error) = printed(command(&Server::replay(), "strict").env_remove("VLLM_API_KEY"), 2);
    assert!(error.contains("needs a key") && error.contains("VLLM_API_KEY"), "{error}");
}

#[test]
fn a_servers_text_cannot_command_the_terminal() {
    let message = json!({"error": {"message": "\u{1b}]0;title\u{7}"}}).to_string();
    let server = Server::with_faults(move |exchange| exchange.stream_start().map(|_| status(400, &message)));
    let (report, _) = printed(command(&server, "off-by-default").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"), 2);
    assert!(report.contains("]0;title") && !report.contains("\u{1b}]"), "{report}");
}

#[test]
fn the_saved_case_traces_each_arm() {
    let file = scratch("saved-case").join("arms.json");
    printed(command(&Server::replay(), "off-by-default").arg("--save-case").arg(&file), 1);
    let trace: Value = printed(maskscope("trace").arg(&file).arg("--json"), 1).0.parse().unwrap();
    let verdicts: Vec<_> = trace["outputs"].as_array().unwrap().iter().map(|output| &output["verdict"]).collect();
    assert_eq!(verdicts, ["rejected", "accepted", "rejected"]);
}

#[test]
fn a_request_without_messages_takes_one_from_the_command() {
    let mut case: Value =
        fs::read_to_string(repository("tests/live/cases/off-by-default.json")).unwrap().parse().unwrap();
    let question = case["request"]["messages"].take()[0]["content"].as_str().unwrap().to_owned();
    let (server, file) = (Server::replay(), scratch("no-messages").join("case.json"));
    fs::write(&file, case.to_string()).unwrap();
    assert!(printed(&mut command_on(&server, &file), 2).1.contains("no `messages`"));
    assert!(
        printed(command_on(&server, &file).args(["--message", &question]), 1).0.contains("Constrained: valid call")
    );
}

#[test]
fn a_bare_request_takes_its_parser_from_the_server() {
    let case: Value = fs::read_to_string(repository("tests/live/cases/off-by-default.json")).unwrap().parse().unwrap();
    let file = scratch("bare-request").join("request.json");
    fs::write(&file, case["request"].to_string()).unwrap();
    let (report, _) = printed(&mut command_on(&Server::replay(), &file), 1);
    assert!(report.contains("those of `hermes`") && report.contains("Constrained: valid call"), "{report}");
}
