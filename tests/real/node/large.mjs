// Prints how long the page takes to show a 1 MB artifact and a diff of 2,000 files.
import { openPage } from "./browser.mjs";

const { browser, page } = await openPage(process.argv[2]);
await page.getByText("Third line").click();
for (const [tab, text] of [
  ["Design", "Paragraph 0"],
  ["Code", "src/0.txt"],
]) {
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByText("created the task").waitFor();
  const milliseconds = await page.evaluate(
    async ([tab, text]) => {
      const [start, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
      document.getElementById(`tab-${tab.toLowerCase()}`).click();
      while (!document.querySelector(".body").textContent.includes(text)) await frame();
      await frame().then(frame);
      return performance.now() - start;
    },
    [tab, text],
  );
  console.log(`${tab}: ${Math.round(milliseconds)} ms`);
}
await browser.close();
