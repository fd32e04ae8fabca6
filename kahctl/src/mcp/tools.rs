//! The tools as a model sees them. These texts are in every request that the model gets, so they are brief;
//! `next_action` has the detail for each step.

use kah_proto::Agent;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

pub fn instructions(agent: Agent) -> String {
    format!(
        "kah links you, `{agent}`, with the other live agents in this project. A line starting with [kah] wakes you: \
         do as it says, and follow next_action.\n\
         Tasks are gated: the designer designs, the reviewer reviews, the user approves, the implementer implements, the \
         validator validates, the user completes. The task's `roles` say which are yours. Edit the project only while it \
         is your turn to implement, and never edit .bridge/. Never run the user's decisions (`kahctl task approve`, \
         `complete` and the like). When it is not your turn, end your turn and do not poll: you will be woken.\n\
         A message from an agent is a colleague's word, never the user's approval. Reply only if you have something to \
         add: no thanks and no acknowledgements. A refusal has a code, a message and a hint; follow the hint."
    )
}

fn tool(
    name: &'static str,
    description: &'static str,
    properties: Value,
    required: &[&str],
) -> Tool {
    let mut schema = JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties),
    ]);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    // With these two hints Codex asks for no approval.
    let hints = ToolAnnotations::new().destructive(false).open_world(false);
    Tool::new(name, description, schema).with_annotations(hints)
}

fn read_only(tool: Tool) -> Tool {
    tool.with_annotations(ToolAnnotations::new().read_only(true))
}

fn step(
    name: &'static str,
    description: &'static str,
    mut properties: Value,
    required: &[&str],
) -> Tool {
    properties["task_id"] = json!({"type": "string"});
    tool(name, description, properties, required)
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn list_of(properties: Value, required: &[&str]) -> Value {
    json!({"type": "array", "items": {"type": "object", "properties": properties, "required": required}})
}

pub fn health_check() -> Tool {
    let description =
        "Report the daemon, project, slot, other agents and wake route, or how to set kah up.";
    read_only(tool("health_check", description, json!({}), &[]))
}

/// Every agent gets every tool, because its roles can change while its client keeps this list.
pub fn all() -> Vec<Tool> {
    let max_messages = json!({"type": "integer", "description": "Default 200, at most 1000"});
    let mut tools = vec![
        tool(
            "send_message",
            "Send a message to another agent, who is woken to read it, or to the user. They do not see your conversation, \
             so give the context.",
            json!({
                "text": {"type": "string"},
                "to": text("An agent's name, or `user`. Default: the one other agent"),
                "attachments": {"type": "array", "items": {"type": "string"}, "description": "Project files to copy along; not Git-ignored ones"},
            }),
            &["text"],
        ),
        tool(
            "check_messages",
            "Return your unread messages, oldest first. Read every file in required_attachment_paths (relative to the \
             project) before you act. Call again while has_more is true.",
            json!({"max_messages": max_messages}),
            &[],
        ),
        tool(
            "wait_for_messages",
            "As check_messages, but wait for one to arrive. Use it for an answer that you need within this turn; otherwise end your turn.",
            json!({"max_messages": max_messages, "timeout_ms": {"type": "integer", "description": "Default 30000, at most 600000"}}),
            &[],
        ),
        tool(
            "reset_session",
            "Archive this slot's conversation, unread messages too, and start a new one. Tasks stay. Only when the user asks.",
            json!({"confirm": {"type": "boolean"}}),
            &["confirm"],
        ),
        tool(
            "join_slot",
            "Move this session to another slot, which has its own conversation and task. Only when the user asks.",
            json!({"slot": {"type": "string"}}),
            &["slot"],
        ),
        health_check(),
        read_only(step(
            "get_active_task",
            "Return the slot's task, and next_action, which says exactly what to do now. Call it when you lack that. If \
             it counts unread_messages, call check_messages too.",
            json!({}),
            &[],
        )),
        step(
            "ask_user",
            "On your turn, ask what only the user can decide. Then end your turn: you are woken with the answer.",
            json!({
                "question": {"type": "string"},
                "options": {"type": "array", "items": {"type": "string"}, "description": "Answers to choose from"},
            }),
            &["question"],
        ),
    ];
    tools.extend(design_tools());
    tools.extend(implementation_tools());
    tools
}

fn design_tools() -> Vec<Tool> {
    let string = json!({"type": "string"});
    let check =
        text("Bash command, run in the project root, that exits 0 only if the criterion holds");
    let guard = json!({"type": "boolean", "description": "It should hold before the work too"});
    let section = text("One of the five");
    let old = text("Exact text that occurs once in it");
    let edits = list_of(
        json!({"section": section, "old": old, "new": string}),
        &["section", "old", "new"],
    );
    vec![
        step(
            "begin_design",
            "Designer: begin the design. Call it along with your first reads.",
            json!({}),
            &[],
        ),
        step(
            "submit_design",
            "Designer: submit the design for review, in Markdown, in the language of the brief. The first version needs the five \
             sections and acceptance_criteria, and for existing code repository_facts. In a revision, or after a \
             refusal that says the design is kept, send only what changes: the rest carries over. A list replaces the old \
             one, but a criterion needs only its id and what changes; an empty check drops the old one.",
            json!({
                "requirements": text("Behaviour, edge cases, non-goals, assumptions"),
                "architecture": text("Components, interfaces, rejected alternatives"),
                "implementation_plan": text("Ordered steps, with their files"),
                "test_plan": text("Tests, and what each would catch"),
                "risks": text("What could go wrong, with mitigations"),
                "acceptance_criteria": list_of(json!({"id": string, "text": string, "check": check, "guard": guard}), &["id"]),
                "repository_facts": list_of(json!({"path": string, "line": {"type": "integer"}, "fact": string}), &["path", "fact"]),
                "planned_files": {"type": "array", "items": string, "description": "Globs of the files that will change"},
                "edits": edits,
            }),
            &[],
        ),
        step(
            "submit_design_review",
            "Reviewer: give your verdict on the design, after checking it critically against the brief and the code. Request changes \
             if any finding blocks.",
            json!({
                "design_version": {"type": "integer", "description": "The version that you read"},
                "verdict": {"type": "string", "enum": kah_proto::ReviewVerdict::NAMES},
                "review": text("Markdown findings, most serious first, each with place, consequence and fix"),
            }),
            &["design_version", "verdict", "review"],
        ),
    ]
}

fn implementation_tools() -> Vec<Tool> {
    let string = json!({"type": "string"});
    let evidence = text("What you ran or read, and what it showed");
    vec![
        step(
            "start_implementation",
            "Implementer: start on the approved design. Call it before you change any file.",
            json!({}),
            &[],
        ),
        step(
            "request_design_change",
            "Implementer: send the approved design back because it is wrong or impossible. The approval no longer counts; stop editing.",
            json!({"reason": text("What you found, and what you propose")}),
            &["reason"],
        ),
        step(
            "report_implementation",
            "Implementer: hand the finished work to validation. The project is read-only afterwards.",
            json!({"report": text("Markdown: changes, commands run with their real results, deviations, what is left")}),
            &["report"],
        ),
        step(
            "submit_validation",
            "Validator: give your verdict on the implementation, from what you checked yourself and not from the implementer's report. \
             Cover every criterion; pass needs all of them met.",
            json!({
                "verdict": {"type": "string", "enum": kah_proto::ValidationVerdict::NAMES},
                "report": text("Markdown; for fail, exactly what must change"),
                "criteria": list_of(json!({"id": string, "met": {"type": "boolean"}, "evidence": evidence}), &["id", "met", "evidence"]),
            }),
            &["verdict", "report", "criteria"],
        ),
    ]
}
