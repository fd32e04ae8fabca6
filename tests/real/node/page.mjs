import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { openPage } from "./browser.mjs";
import * as example from "./example.mjs";
import { connect, kahctl } from "./shim.mjs";

const [claude, codex] = [await connect("claude"), await connect("codex")];
const step = async (agent, tool, args) => {
  const result = await agent.call(tool, args);
  assert.ok(!result.isError, result.message);
  return result;
};
const review = (version) =>
  step(codex, "submit_design_review", { design_version: version, verdict: "approve", review: example.review });
writeFileSync("src/upload.js", example.before);
kahctl("task", "create", "--type", "existing-change", "--title", "Retry failed uploads", "--goal", example.brief);
await step(claude, "begin_design");
await step(claude, "send_message", { text: "Does `transport.put` time out by itself? 타임아웃 값도 알려 주세요." });
await step(codex, "send_message", { text: "Yes:\n\n- after **30 s**\n- with a network error, not a status" });
await step(claude, "submit_design", example.design("three"));
await review(1);

const { browser, page, faults } = await openPage(process.argv[2]);
const shoot = async (name) =>
  process.env.KAH_SCREENSHOTS && page.screenshot({ path: `${process.env.KAH_SCREENSHOTS}/${name}.png` });
const see = (text) => page.getByText(text).first().waitFor();
const press = (name) => page.getByRole("button", { name, exact: true }).last().click();
const tab = (name) => page.getByRole("link", { name, exact: true }).click();

await see("The design is ready for your approval.");
assert.ok(!page.url().includes("token"));
await shoot("home");
await page.getByText("Retry failed uploads").click();
await see("No finding blocks.");
await shoot("design");

// Two comments: one on a passage, one on a section by keyboard. They survive a reload.
await page.getByText("A failed upload is retried").evaluate((paragraph) => {
  const [text, start] = [paragraph.firstChild, paragraph.textContent.indexOf("up to")];
  getSelection().setBaseAndExtent(text, start, text, start + "up to three times".length);
});
await page.locator(".offer").waitFor();
await page.keyboard.press("c");
await page.keyboard.type("Tunnels last longer. Make it five.");
await shoot("comment");
await page.keyboard.press("Control+Enter");
await see("Your comments (1)");
await page.getByRole("button", { name: "Comment on Risks, v1" }).press("Enter");
await page.keyboard.insertText("배터리 사용량도 적어 주세요.");
await press("Save comment");
await see("Your comments (2)");
await page.reload();
await see("Your comments (2)");
await page.waitForFunction(() => [...CSS.highlights.get("commented")].join() === "up to three times");
await page.evaluate(() => ((window.neverReloaded = true), scrollTo(0, 0)));
await shoot("comments");
await press("Request changes (2)");
await shoot("request");
await press("Send request");
await see("It is Claude's turn");
const sent = kahctl("task", "show", "design-change-request").artifacts[0].text;
assert.equal(
  sent,
  "## 1. Requirements, v1\n\n> up to three times\n\nTunnels last longer. Make it five.\n\n## 2. Risks, v1\n\n배터리 사용량도 적어 주세요.",
);
assert.equal(await page.locator(".comment").count(), 0);

// Version 2 arrives by itself.
await step(claude, "submit_design", example.design("five"));
await review(2);
await see("up to five times");
await press("Show what changed");
assert.equal(await page.locator(".line.added mark").first().textContent(), "five");
await see("Approve v2");
await shoot("diff");
await page.getByLabel("Version").first().selectOption("1");
await page.locator("#approve:disabled").waitFor();
await press("Go to version 2");
await page.locator("#approve:enabled").click();
await see("These commands will be run");
await see(`They run with PATH=${process.env.PATH}`);
await shoot("approve");
await press("Approve");
await see("It is Codex's turn");

await step(codex, "start_implementation");
writeFileSync("src/upload.js", example.after);
writeFileSync("src/retry.js", example.retry);
writeFileSync(".gitignore", readFileSync(".gitignore") + "coverage/\n");
await step(codex, "report_implementation", {
  report: "Added `withRetry` and wrapped the call. I also ignored `coverage/`.",
});
kahctl("task", "verify");
const criteria = ["AC1", "AC2", "AC3"].map((id) => ({
  id,
  met: true,
  evidence: "I read `src/retry.js` and the changed call.",
}));
await step(claude, "submit_validation", {
  verdict: "pass",
  report: "All three hold. The change to `.gitignore` is harmless.",
  criteria,
});
await see("The work has passed validation.");
for (const [name, text] of [
  ["Evidence", "Before the work: failed"],
  ["Code", "1 not in the plan"],
  ["Timeline", "ran the checks"],
  ["Conversation", "타임아웃 값도"],
]) {
  await tab(name);
  await see(text);
  await shoot(name.toLowerCase());
}
await page.emulateMedia({ colorScheme: "dark" });
await page.setViewportSize({ width: 390, height: 860 });
for (const [name, text] of [
  ["Code", "1 not in the plan"],
  ["Design", "Out of scope"],
]) {
  await tab(name);
  await see(text);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await shoot(`narrow-${name.toLowerCase()}`);
}
await page.setViewportSize({ width: 1360, height: 860 });
await shoot("dark");
await press("Complete");
await see("Complete the task?");
await shoot("complete");
await press("Complete");
await page.locator(".heading .badge", { hasText: "Completed" }).waitFor();

// Nothing in a title, an artifact or a message is markup, and a design that moves on under a dialog is not approved.
kahctl("task", "create", "--type", "greenfield", "--title", "<b>bold</b>", "--goal", example.hostile);
await step(claude, "begin_design");
await step(claude, "send_message", { text: example.hostile });
await step(claude, "submit_design", { ...example.design("two"), risks: example.hostile });
await review(1);
await tab("kah");
await page.getByText("<b>bold</b>").click();
for (const name of ["Conversation", "Design"]) {
  await tab(name);
  await see(name === "Design" ? "Out of scope" : "Claude to Codex");
  await see('<script>alert("script")</script>');
  assert.equal(await page.locator("main :is(script, img, a[href^=java], h1 b)").count(), 0);
  assert.ok(!(await page.locator("main").textContent()).includes("\u001b"));
}
await press("Approve v1");
await see("Approve version 1?");
kahctl("task", "request-changes", "--reason", "From another terminal.");
await step(claude, "submit_design", { risks: "Others." });
await review(2);
await see("Approve v2");
await press("Approve");
await see("The design is now version 2");
await page.keyboard.press("Escape");
await press("Cancel task");
await press("Cancel the task");
await page.locator(".heading .badge", { hasText: "Cancelled" }).waitFor();

// An agent may have any name, also that of a class or of a property of every object. Its own work is pointed out.
const roles = ["--designer", "constructor", "--reviewer", "constructor", "--implementer", "a".repeat(32)];
kahctl("task", "create", "--type", "greenfield", "--title", "One agent", "--goal", example.brief, ...roles);
const ownReview = "Constructor reviews its own design";
await tab("kah");
await see(ownReview);
await page.getByText("One agent").click();
await see("Constructor has not submitted a design yet.");
const designer = await connect("constructor");
await step(designer, "begin_design");
await step(designer, "submit_design", example.design("two"));
await step(designer, "submit_design_review", { design_version: 1, verdict: "approve", review: example.review });
kahctl("task", "assign", "reviewer", "card");
await see("Reviewer: Card");
await see("Design review by Constructor (reviewer)");
await page.locator(".heading").getByText(ownReview).waitFor();
await shoot("own-work");
await press("Approve v1");
await page.locator("dialog").getByText(ownReview).waitFor();
await page.keyboard.press("Escape");
await tab("Timeline");
await see("gave a role to another agent");
await page.setViewportSize({ width: 390, height: 860 });
assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);

assert.deepEqual([faults, await page.evaluate(() => window.neverReloaded)], [[], true]);
const stranger = await browser.newPage();
await stranger.goto(process.argv[2]);
await stranger.getByText("This page needs the link").first().waitFor();
await Promise.all([browser, claude.client, codex.client, designer.client].map((it) => it.close()));
