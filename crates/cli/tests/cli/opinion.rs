//! `maskscope opinion`

use serde_json::json;

use crate::support::{Sandbox, weather_case};

#[test]
fn marks_the_disputed_character_and_lists_both_masks() {
    let mut case = weather_case(&[r#"{"location": "abc"}"#]);
    let location = &mut case["request"]["tools"][0]["function"]["parameters"]["properties"]["location"];
    *location = json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 2});
    let sandbox = Sandbox::with_case(&case);
    let printed = sandbox.run(&["opinion", "case.json", "--steps"]).stdout;
    assert!(printed.contains("    {\"location\":\"aaa\"}\n                   ^\n"), "{printed}");
    assert!(printed.contains("XGrammar: accepted; llguidance: rejected") && printed.contains("masked by llguidance"));

    let opinion = &sandbox.run(&["opinion", "case.json", "--json"]).json_lines()[0]["opinions"][0];
    assert_eq!(opinion["differences"][0]["pointer"], "/tools/0/function/parameters/properties/location/maxLength");
    assert_eq!(sandbox.run(&["opinion", "case.json", "--tool", "other"]).status, 2);
}
