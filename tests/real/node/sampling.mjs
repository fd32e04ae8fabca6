import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, kahctl } from "./shim.mjs";

const asked = [];
let reply = () => ({ model: "claude-fable-5-2", text: "네, 맞습니다." });
const sampling = {
  capabilities: { sampling: {} },
  prepare: (client) =>
    client.setRequestHandler(CreateMessageRequestSchema, async ({ params }) => {
      asked.push(params);
      const { model, text } = await reply();
      return { model, role: "assistant", content: { type: "text", text } };
    }),
};
const until = async (condition) => {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 3000, `it never happened that ${condition}`);
    await sleep(10);
  }
};
const status = () => kahctl("status");
const whyNot = async (agent) => (await agent.call("health_check")).auto_reply_disabled_reason;

const claude = await connect("claude", sampling);
let codex = await connect("codex");
assert.equal((await claude.call("health_check")).auto_reply_enabled, true);
assert.match(await whyNot(codex), /no MCP sampling/);

// A reply, with the model hint and the attachment.
await codex.call("send_message", { text: "맞나요?", attachments: ["src/lib.txt"] });
assert.equal((await codex.call("wait_for_messages")).messages[0].content, "네, 맞습니다.");
assert.deepEqual(asked[0].modelPreferences.hints, [{ name: "claude-fable-5" }]);
assert.match(asked[0].messages[0].content.text, /맞나요\?[^]*one\ntwo/);

// The model ends the exchange, having seen its history.
reply = () => ({ model: "claude-fable-5", text: "[DONE]\n" });
await codex.call("send_message", { text: "Thanks." });
await until(() => status().agents[0].unread === 0);
assert.deepEqual(
  asked[1].messages.map((message) => message.role),
  ["user", "assistant", "user"],
);

// Another model's reply is discarded, and the message stays unread.
reply = () => ({ model: "claude-haiku-5", text: "Cheap." });
await codex.call("send_message", { text: "Again?" });
await until(() => /claude-haiku-5 was discarded/.test(status().agents[0].last_wake.detail));
assert.equal((await claude.call("check_messages")).messages[0].content, "Again?");

// The session itself reads a message while the model is still writing.
reply = async () => ({ model: "claude-fable-5", text: (await claude.call("check_messages")).messages[0].content });
await codex.call("send_message", { text: "Taken." });
await until(() => status().agents[0].unread === 0);
assert.equal((await codex.call("wait_for_messages", { timeout_ms: 300 })).has_new, false);

// Two that always answer stop at the cap.
const policy = JSON.parse(readFileSync(".bridge/workflow.json"));
writeFileSync(".bridge/workflow.json", JSON.stringify({ ...policy, max_auto_exchanges: 6 }));
await codex.client.close();
codex = await connect("codex", sampling);
await codex.call("health_check");
reply = () => ({ model: "claude-fable-5", text: "Thanks!" });
asked.length = 0;
kahctl("send", "--to", "claude", "Fix the login.");
await until(() => /for the session itself/.test(status().agents[0].last_wake.detail));
assert.equal((await claude.call("check_messages")).messages[0].sender, "user");
await codex.call("send_message", { text: "Thanks!" });
await until(() => status().wake_ups_paused);
assert.match(await whyNot(claude), /paused after 6/);
assert.deepEqual([asked.length, asked[1].modelPreferences], [5, undefined]);

// None during a task, and none when they are turned off.
kahctl("task", "create", "--type", "greenfield", "--title", "t", "--goal", "g");
await codex.call("send_message", { text: "During the task." });
await until(() => status().agents[0].last_wake?.outcome === "failed");
assert.deepEqual([asked.length, await whyNot(claude)], [5, "A task is active."]);
const off = await connect("claude", { ...sampling, env: { BRIDGE_DISABLE_AUTOREPLY: "1" } });
assert.match(await whyNot(off), /BRIDGE_DISABLE_AUTOREPLY/);
await Promise.all([claude, codex, off].map((agent) => agent.client.close()));
