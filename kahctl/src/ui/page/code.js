// What the daemon saw change in the code, with unplanned files first.

import { api } from "./api.js";
import { commentButton } from "./comments.js";
import { jumpTo } from "./design.js";
import { diffLines, lazily, tally } from "./diff.js";
import { badge, count, empty, h, keyed } from "./dom.js";
import { cautions } from "./evidence.js";

/** So many files are drawn at once, where the browser's own search finds them. */
const EAGER_FILES = 30;
const LISTED_OPEN = 15;

const ORIGINS = {
  created_by_checks: "created while the checks ran",
  rewritten_by_checks: "rewritten while the checks ran",
  output: "output of the checks",
  pulled: "came with a pull",
};

/** @param {{in_design: boolean, origin?: string}} file */
export const isUnplanned = (file) => !file.in_design && file.origin !== "pulled";

/** @param {any} file */
const marks = (file) => [
  file.change !== "modified" && badge(file.change),
  file.origin && badge(ORIGINS[file.origin]),
  isUnplanned(file) && badge("not in the plan", "warn"),
];

/** The work comes before what a run or a pull wrote, and in each the unplanned files come first. @param {any} file */
const rank = (file) => (file.origin ? 2 : 0) + (isUnplanned(file) ? 0 : 1);

/** @param {any} file @param {number} index */
function fileCard(file, index) {
  const card = h("section.card.file", { id: `file-${index}`, tabindex: -1 });
  const content = () =>
    [
      h("header", h("h2", file.path), marks(file), tally(file), commentButton(file.path)),
      diffLines(file, file.path),
    ].flat(2);
  if (index >= EAGER_FILES) return lazily(card, file.lines.length + 2, content);
  card.append(...content());
  return card;
}

/** @param {any[]} files */
function fileList(files) {
  const sum = (key) => files.reduce((total, file) => total + file[key], 0);
  const unplanned = files.filter(isUnplanned).length;
  const list = h("ul.paths");
  const item = (file, index) =>
    h("li", h("button.link", { onclick: () => jumpTo(`file-${index}`) }, file.path), marks(file), tally(file));
  return h(
    "details.card.files",
    { open: files.length <= LISTED_OPEN, ontoggle: () => keyed(list, true, () => files.map(item)) },
    h(
      "summary",
      h("b", count(files.length, "changed file")),
      tally({ added: sum("added"), removed: sum("removed") }),
      unplanned > 0 && badge(`${unplanned} not in the plan`, "warn"),
    ),
    list,
  );
}

/** @param {import("./task.js").Context} context */
export function codeTab({ place, detail, query, body, go }) {
  return keyed(body, ["code", detail.events.length, query.at], async () => {
    const [changes, diffs] = await api("code", place);
    const files = changes.map((change, index) => ({ ...diffs[index], ...change })).sort((a, b) => rank(a) - rank(b));
    return [
      detail.task.state === "implementing" &&
        h(
          "p.notice",
          "The implementer is still at work. ",
          h("button.link", { id: "again", onclick: () => go({ at: Date.now() }) }, "Look again"),
        ),
      cautions(detail),
      files.length ? [fileList(files), files.map(fileCard)] : empty("No file has changed."),
    ];
  });
}
