// An agent's question is answered on the page, and a note is added there. The task and its question exist already.

import assert from "node:assert/strict";
import { openPage } from "./browser.mjs";

const { browser, page, faults } = await openPage(process.argv[2]);
const see = (text) => page.getByText(text).first().waitFor();
const press = (name) => page.getByRole("button", { name, exact: true }).last().click();

await see("Claude has a question for you.");
await page.getByText("Third line").click();
await see("<b>Which</b> one?");
await see("2. right");
if (process.env.KAH_SCREENSHOTS) await page.screenshot({ path: `${process.env.KAH_SCREENSHOTS}/question.png` });
await press("Answer");
await page.keyboard.type("2");
await press("Send answer");
await see("It is Claude's turn");

await press("Add a note");
await page.keyboard.insertText("탭은 쓰지 마세요.");
await press("Add the note");
await page.getByRole("dialog").waitFor({ state: "hidden" });
await page.getByRole("link", { name: "Timeline", exact: true }).click();
await see("탭은 쓰지 마세요.");
assert.deepEqual(faults, []);
await browser.close();
