//! Holds each release to the answers that the real one gave. `RECORD=1 scripts/ask-vllm VERSION` stores vLLM's.

use std::path::Path;

use maskscope_serving::ServerKind;

#[test]
fn every_release_builds_what_the_real_one_built() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/releases/answers");
    let read =
        |name: &str| std::fs::read_to_string(folder.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
    let requests = read("requests.jsonl");
    for (server, key) in [(ServerKind::Vllm, "vllm"), (ServerKind::Sglang, "sglang")] {
        for release in server.releases() {
            let report = crate::answers::compare(&requests, &read(&format!("{key}-{release}.jsonl")), None);
            assert_eq!(report.differences, [], "{server} {release}");
            assert!(report.requests > 200 && (report.gates > 5 || server == ServerKind::Sglang), "{server} {release}");
        }
    }
}
