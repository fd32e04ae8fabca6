// The design, at any version or as a diff, with the review beside it.

import { api } from "./api.js";
import { commentButton } from "./comments.js";
import { diffLines, tally } from "./diff.js";
import { badge, choice, empty, h, keyed, prose, who, whom, withCode, words } from "./dom.js";

/** An artifact that can be commented on. @param {any} artifact @param {...any} extras For its heading. */
export function artifactCard({ kind, title, version, intact, html, task }, ...extras) {
  const source = `${title}, v${version}`;
  const text = prose(html);
  text.dataset.source = source;
  return h(
    "section.card",
    { id: kind, tabindex: -1 },
    h("header", h("h2", title), extras, commentButton(source)),
    !intact &&
      h(
        "p.notice.bad",
        withCode(
          `This file was edited or removed after it was submitted. Put it back, or adopt it with \`kahctl task edit ${task} ${kind}\`.`,
        ),
      ),
    text,
  );
}

/** @param {any} file @param {number} from @param {number} version */
function diffCard(file, from, version) {
  const title = words(file.path.replace(/\.md$/, ""));
  const source = `${title}, from v${from} to v${version}`;
  return h(
    "section.card.wrapped",
    h("header", h("h2", title), tally(file), commentButton(source)),
    diffLines(file, source),
  );
}

/** @param {any} detail @param {any} artifact */
function verdict(detail, artifact) {
  const event = detail.events.find((it) =>
    it.artifacts.some(({ kind, version }) => kind === artifact.kind && version === artifact.version),
  );
  if (artifact.kind !== "codex-review") return badge(`by ${whom(event.actor)}`);
  return event.verdict === "approve" ? badge("approves", "good") : badge("requests changes", "warn");
}

/** @param {import("./task.js").Context} context */
export async function designTab({ place, detail, query, body, beside, go }) {
  const newest = detail.task.design_version;
  const version = Math.min(Number(query.version) || newest, newest);
  const from = Number(query.from) || 0;
  const versions = Array.from({ length: newest }, (_, index) => newest - index);
  const { designer } = detail.task.roles;
  let loading;
  const design = () => (loading ??= api("design", { ...place, version }));

  const toolbar = () =>
    h(
      "div.toolbar",
      choice(
        "version",
        "Version",
        versions.map((it) => [it === newest ? "" : it, it === newest ? `${it} (newest)` : it]),
        version === newest ? "" : version,
        (value) => go({ version: value, from: "" }),
      ),
      version > 1 &&
        choice(
          "from",
          "Compare with",
          [["", "nothing"], ...versions.filter((it) => it < version).map((it) => [it, `version ${it}`])],
          from || "",
          (value) => go({ from: value }),
        ),
      version === newest && h("span.meta", "hash ", h("code", detail.task.design_hash.slice(0, 12))),
    );
  const news = () =>
    version < newest
      ? h(
          "p.notice.warn",
          `This is version ${version}. `,
          h("button.link", { onclick: () => go({ version: "", from: "" }) }, `Go to version ${newest}`),
        )
      : detail.last_decided &&
        !from &&
        !detail.task.approved &&
        h(
          "p.notice",
          `You last decided on version ${detail.last_decided}. `,
          h("button.link", { id: "since", onclick: () => go({ from: detail.last_decided }) }, "Show what changed"),
        );
  const contents = (sections) =>
    h(
      "nav.contents",
      { "aria-label": "Sections" },
      sections.map(({ kind, title }) => h("button.link", { onclick: () => jumpTo(kind) }, title)),
    );

  await Promise.all([
    keyed(body, ["design", version, from, newest, detail.task.approved, designer], async () => {
      if (from) {
        const files = await api("design-diff", { ...place, from, version });
        return [
          toolbar(),
          news(),
          files.length ? files.map((file) => diffCard(file, from, version)) : empty("These versions are the same."),
        ];
      }
      const { sections } = await design();
      const hashes = (kind) =>
        detail.events
          .flatMap((event) => event.artifacts)
          .filter((it) => it.kind === kind && it.version <= version)
          .map((it) => it.sha256);
      const isChanged = (it) =>
        version > 1 && it.version === version && hashes(it.kind).at(-1) !== hashes(it.kind).at(-2);
      const cards = sections.map((it) => artifactCard(it, isChanged(it) && badge(`changed in v${version}`, "accent")));
      return newest
        ? [toolbar(), news(), contents(sections), cards]
        : [cards, empty(`${who(designer)} has not submitted a design yet.`)];
    }),
    keyed(beside, [version, detail.events.length], async () => {
      const { about } = await design();
      const unreviewed =
        newest > 0 && !about.some((it) => it.kind === "codex-review") && empty("This version has not been reviewed.");
      return [unreviewed, about.map((it) => artifactCard(it, verdict(detail, it)))];
    }),
  ]);
}

/** @param {string} id */
export function jumpTo(id) {
  const target = document.getElementById(id);
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}
