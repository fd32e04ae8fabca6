// The lines of a diff.

import { h } from "./dom.js";

const LINES_IN_A_CHUNK = 200;
const LINE_HEIGHT = 20;
const KINDS = { "+": "added", "-": "removed", " ": "same", "@": "gap" };

const builders = new WeakMap();
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      target.append(...builders.get(target)());
      target.removeAttribute("style");
      target.dispatchEvent(new Event("drawn", { bubbles: true }));
    }
  },
  { rootMargin: "1500px" },
);

/** Fills `element` when it comes near the screen. @param {HTMLElement} element @param {number} lines @param {() => Node[]} build */
export function lazily(element, lines, build) {
  element.style.height = `${lines * LINE_HEIGHT}px`;
  builders.set(element, build);
  observer.observe(element);
  return element;
}

/** Numbers and signs are drawn by the style sheet, so a selection has only the text. @param {any} line */
const row = ({ sign, number, parts }) =>
  h(
    `div.line.${KINDS[sign]}`,
    { "data-number": number || "", "data-sign": sign },
    h(
      "span",
      parts.map((part, index) => (index % 2 ? h("mark", part) : part)),
      "\n",
    ),
  );

/** @param {{remarks: string[], lines: any[]}} file @param {string} source */
export function diffLines({ remarks, lines }, source) {
  const chunks = [];
  for (let start = 0; start < lines.length; start += LINES_IN_A_CHUNK) {
    const chunk = lines.slice(start, start + LINES_IN_A_CHUNK);
    chunks.push(start ? lazily(h("div"), chunk.length, () => chunk.map(row)) : chunk.map(row));
  }
  return [remarks.map((remark) => h("p.remark", remark)), h("div.diff", { "data-source": source }, chunks)];
}

/** @param {{added: number, removed: number}} file */
export const tally = ({ added, removed }) =>
  h("span.tally", h("span.plus", `+${added}`), " ", h("span.minus", `−${removed}`));
