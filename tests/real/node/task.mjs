import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { connect, kahctl } from "./shim.mjs";

const claude = await connect("claude");
const codex = await connect("codex");
assert.equal((await claude.client.listTools()).tools.length, 15);
assert.equal((await codex.client.listTools()).tools.length, 15);

await assert.rejects(codex.call("wait_for_messages", {}, { timeout: 50 }));
await claude.call("send_message", { text: "안녕" });
assert.equal((await codex.call("wait_for_messages")).messages[0].content, "안녕");

const step = async (agent, tool, args, state) => assert.equal((await agent.call(tool, args)).task?.state, state);
kahctl("task", "create", "--type", "existing-change", "--title", "Third line", "--goal", "Add it.");
assert.equal((await claude.call("wait_for_messages")).messages[0].sender, "harness");
await step(claude, "begin_design", {}, "design_draft");
const sections = ["requirements", "architecture", "implementation_plan", "test_plan", "risks"];
const design = {
  ...Object.fromEntries(sections.map((name) => [name, `The ${name}.`])),
  acceptance_criteria: [{ id: "AC1", text: "The line is there." }],
  repository_facts: [{ path: "src/lib.txt", line: 2, fact: "It has two lines." }],
};
await step(claude, "submit_design", design, "awaiting_review");
await step(
  codex,
  "submit_design_review",
  { design_version: 1, verdict: "approve", review: "Sound." },
  "awaiting_approval",
);
const early = await codex.call("start_implementation");
assert.deepEqual([early.isError, early.code], [true, "wrong_state"]);
kahctl("task", "approve");
await step(codex, "start_implementation", {}, "implementing");
writeFileSync("src/lib.txt", "one\ntwo\nthree\n");
await step(codex, "report_implementation", { report: "Added." }, "awaiting_validation");
const criteria = [{ id: "AC1", met: true, evidence: "Read it." }];
await step(
  claude,
  "submit_validation",
  { verdict: "pass", report: "Holds.", criteria },
  "awaiting_completion_approval",
);
kahctl("task", "complete");
await Promise.all([claude.client.close(), codex.client.close()]);
