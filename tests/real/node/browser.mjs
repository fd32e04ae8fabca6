import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Opens `link` in the Chromium on PATH. `faults` collects errors, alerts and requests to any other origin. */
export async function openPage(link) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, locale: "en-GB" });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("console", (message) => /Content Security/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(link).origin && faults.push(request.url()));
  await page.goto(link);
  return { browser, page, faults };
}
