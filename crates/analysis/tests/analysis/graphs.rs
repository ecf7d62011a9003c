use expect_test::expect;
use maskscope_analysis::{Graph, GraphQuery, NodeKind, Session};
use serde_json::json;

use crate::support::*;

fn open(names: &[&str]) -> GraphQuery {
    GraphQuery { open: names.iter().map(|&name| name.to_owned()).collect(), ..GraphQuery::default() }
}

/// One line for each node but the states, indented by nesting.
fn outline(graph: &Graph) -> String {
    let shown = graph.nodes.iter().filter(|node| !matches!(node.kind, NodeKind::State | NodeKind::AcceptingState));
    let line = |node: &maskscope_analysis::Node| {
        let level = std::iter::successors(node.parent, |&parent| graph.nodes[parent].parent).count();
        format!("{}{}  {}", "  ".repeat(level), node.label, node.detail).trim_end().to_owned() + "\n"
    };
    shown.map(line).collect()
}

/// The keys of the current nodes, and of those passed.
fn place(session: &mut Session, query: &GraphQuery, text: &str) -> (Vec<String>, Vec<String>) {
    let graph = session.graph(query).unwrap();
    let position = session.graph_position(query, &session.encode(text).unwrap()).unwrap();
    let keys = |nodes: Vec<usize>| nodes.into_iter().map(|node| graph.nodes[node].key.clone()).collect();
    (keys(position.current), keys(position.visited))
}

#[test]
fn kimi_is_drawn_as_phases() {
    let graph = session("kimi_k2", json!({"tools": [weather()]})).graph(&GraphQuery::default()).unwrap();
    expect![[r#"
        start
        free text  all but 3 strings
        section begin  <|tool_calls_section_begin|>
        begin tag  <|tool_call_begin|>functions.
        tool name  get_weather:
        index  \d+
        argument marker  <|tool_call_argument_begin|>
        arguments  3 properties
        end tag  <|tool_call_end|>
        section end  <|tool_calls_section_end|>
        end
    "#]]
    .assert_eq(&outline(&graph));
}

#[test]
fn a_tool_opens_to_its_properties() {
    let graph = session("hermes", json!({"tools": [weather(), booking()]})).graph(&open(&["book", "rooms", "view"]));
    expect![[r#"
        start
        free text  anything
        begin tag  <tool_call>\n{"name": " +1
        tool name  one of 2
        argument marker  ", "arguments":
        arguments  2 tools
          get_weather  3 properties
          book  7 properties
            guest  object
            rooms  array of 1..2
              object
            when  string date
            url  string like ^https://
            rate  number 0..1
            view  enum | null
              "sea" | "côte"
              null
            headers  object
        end tag  }\n</tool_call> +1
        end
    "#]]
    .assert_eq(&outline(&graph.unwrap()));
}

#[test]
fn a_property_opens_to_its_states() {
    let flag = tool("set", json!({"on": {"enum": ["y", "no"]}}), &["on"]);
    let graph = session("hermes", json!({"tools": [flag]})).graph(&open(&["set", "on"])).unwrap();
    let labelled = graph.edges.iter().filter(|edge| !edge.label.is_empty());
    let transitions = labelled
        .map(|edge| format!("{} {} {}\n", graph.nodes[edge.from].label, edge.label, graph.nodes[edge.to].label));
    expect![[r#"
        0 " 1
        1 n 2
        2 o 4
        4 " → 5 5
        1 y 3
        3 " 5
    "#]]
    .assert_eq(&transitions.collect::<String>());
}

#[test]
fn the_position_follows_the_output() {
    let mut session = session("kimi_k2", json!({"tools": [weather()]}));
    let (phases, start) = (GraphQuery::default(), kimi_start("get_weather"));
    assert_eq!(place(&mut session, &phases, "Hi").0, ["/free text", "/end"]);
    let (current, visited) = place(&mut session, &phases, &start);
    assert_eq!(current, ["/index"]);
    assert_eq!(visited, ["/start", "/free text", "/section begin", "/begin tag", "/tool name"]);

    let arguments = format!("{start}0<|tool_call_argument_begin|>{{\"location\": \"x\", \"");
    let opened = open(&["get_weather", "days"]);
    assert_eq!(place(&mut session, &opened, &arguments).0, ["/arguments/unit", "/arguments/days"]);
    let (current, visited) = place(&mut session, &opened, &format!("{arguments}days\": "));
    assert_eq!(current, ["/arguments/days/0"]);
    assert!(visited.contains(&"/arguments/location".into()) && !visited.contains(&"/arguments/unit".into()));
}

#[test]
fn recursion_is_marked_and_opens_only_on_request() {
    let mut session = session("hermes", json!({"tools": [tree()]}));
    let query = GraphQuery { depth: 50, ..GraphQuery::default() };
    let graph = session.graph(&query).unwrap();
    let again = graph.nodes.iter().find(|node| node.detail.starts_with('↺')).unwrap();
    assert_eq!((again.open, &*again.key), (Some(false), "/arguments/root/children/Node (object)"));

    let deep =
        "<tool_call>\n{\"name\": \"put_tree\", \"arguments\": {\"root\": {\"children\": [{\"children\": [{\"id\": ";
    assert_eq!(place(&mut session, &query, deep).0, std::slice::from_ref(&again.key));
    let stack = session.graph_position(&query, &session.encode(deep).unwrap()).unwrap().stack;
    let labels: Vec<_> = stack.iter().map(|frame| &frame.label).collect();
    assert_eq!(labels, ["put_tree", "arguments", "root", "children", "array", "children", "array", "id"]);
}

#[test]
fn a_thousand_tools_fit_a_screen() {
    let tools: Vec<_> =
        (0..1000).map(|index| tool(&format!("tool_{index}"), json!({"id": {"type": "integer"}}), &[])).collect();
    let mut session = session("hermes", json!({"tools": tools}));
    assert!(session.graph(&GraphQuery::default()).unwrap().nodes.len() < 10);
    let graph = session.graph(&open(&["tool_567"])).unwrap();
    assert!(graph.nodes.len() < 45, "{} nodes", graph.nodes.len());
    assert!(graph.nodes.iter().any(|node| node.key.ends_with("/tool_567/id")));
}

#[test]
fn exports_keep_names_as_text() {
    let odd = tool("f", json!({"<b>\"&\u{1b}": {"type": "null"}}), &[]);
    let graph = session("hermes", json!({"tools": [odd]})).graph(&open(&["f"])).unwrap();
    let (svg, dot) = (graph.to_svg(), graph.to_dot());
    assert!(svg.contains(">&lt;b&gt;\"&amp;\\x1B</text>"), "{svg}");
    assert!(dot.contains(r#"label="<b>\"&amp;\\x1B\nnull""#), "{dot}");
    assert_eq!(dot.matches(" -> ").count(), graph.edges.len());
}
