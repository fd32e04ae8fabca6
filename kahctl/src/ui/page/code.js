// What the daemon saw change in the code, with unplanned files first.

import { api } from "./api.js";
import { commentButton } from "./comments.js";
import { jumpTo } from "./design.js";
import { diffLines, lazily, tally } from "./diff.js";
import { badge, count, empty, h, keyed } from "./dom.js";

/** So many files are drawn at once, where the browser's own search finds them. */
const EAGER_FILES = 30;
const LISTED_OPEN = 15;

/** @param {any} file */
const marks = (file) => [file.change !== "modified" && badge(file.change), !file.in_design && badge("not in the plan", "warn")];

/** @param {any} file @param {number} index */
function fileCard(file, index) {
  const card = h("section.card.file", { id: `file-${index}`, tabindex: -1 });
  const content = () => [h("header", h("h2", file.path), marks(file), tally(file), commentButton(file.path)), diffLines(file, file.path)].flat(2);
  if (index >= EAGER_FILES) return lazily(card, file.lines.length + 2, content);
  card.append(...content());
  return card;
}

/** @param {any[]} files */
function fileList(files) {
  const sum = (key) => files.reduce((total, file) => total + file[key], 0);
  const unplanned = files.filter((file) => !file.in_design).length;
  const list = h("ul.paths");
  const item = (file, index) => h("li", h("button.link", { onclick: () => jumpTo(`file-${index}`) }, file.path), marks(file), tally(file));
  return h(
    "details.card.files",
    { open: files.length <= LISTED_OPEN, ontoggle: () => keyed(list, true, () => files.map(item)) },
    h("summary", h("b", count(files.length, "changed file")), tally({ added: sum("added"), removed: sum("removed") }), unplanned > 0 && badge(`${unplanned} not in the plan`, "warn")),
    list,
  );
}

/** @param {import("./task.js").Context} context */
export function codeTab({ place, detail, query, body, go }) {
  return keyed(body, ["code", detail.events.length, query.at], async () => {
    const [changes, diffs] = await api("code", place);
    const files = changes.map((change, index) => ({ ...diffs[index], ...change })).sort((a, b) => a.in_design - b.in_design);
    return [
      detail.task.state === "implementing" && h("p.notice", "Codex is still at work. ", h("button.link", { id: "again", onclick: () => go({ at: Date.now() }) }, "Look again")),
      detail.left_out.length > 0 && h("p.notice", `Created by the checks, and not shown: ${detail.left_out.slice(0, 20).join(", ")}`),
      files.length ? [fileList(files), files.map(fileCard)] : empty("No file has changed."),
    ];
  });
}
