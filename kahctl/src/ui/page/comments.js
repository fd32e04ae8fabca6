// Comments on selected passages. Whatever has a `data-source` can be commented on.

import { api } from "./api.js";
import { h, keyed, openDialog, refusal } from "./dom.js";

/** @typedef {{id: number, source: string, line?: number, quote: string, span: [number, number] | null, text: string}} Comment */

/** What was typed into a dialog that was then closed. */
const unsaved = new Map();

/** For a comment without a selection, as with the keyboard. @param {string} source */
export const commentButton = (source) =>
  h(
    "button.quiet.add-comment",
    {
      "aria-label": `Comment on ${source}`,
      onclick: (event) => event.target.dispatchEvent(new CustomEvent("comment", { bubbles: true, detail: source })),
    },
    "Comment",
  );

/** @param {Comment} comment @param {...any} extras */
export const commentCard = ({ source, line, quote, text }, ...extras) =>
  h(
    "article.comment",
    h("p.meta", source, line && `, line ${line}`),
    quote && h("blockquote.quote", quote),
    h("p.text", text),
    extras,
  );

/** The part of the selection that is in the source where it starts. @returns {{range: Range, comment: Comment} | undefined} */
function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  const range = selection.getRangeAt(0).cloneRange();
  const start = range.startContainer;
  /** @type {HTMLElement} */
  const holder = (start instanceof Element ? start : start.parentElement).closest("[data-source]");
  if (!holder) return;
  if (!holder.contains(range.endContainer)) range.setEnd(holder, holder.childNodes.length);
  const before = new Range();
  before.setStart(holder, 0);
  before.setEnd(start, range.startOffset);
  const [offset, quote] = [before.toString().length, range.toString()];
  const line = Number(start.parentElement.closest(".file .line")?.getAttribute("data-number")) || null;
  if (quote.trim())
    return {
      range,
      comment: {
        id: Date.now(),
        source: holder.dataset.source,
        line,
        quote,
        span: [offset, offset + quote.length],
        text: "",
      },
    };
}

/** Where the quotation is on screen, if it is. @param {Comment} comment @returns {Range | undefined} */
function rangeOf({ source, quote, span }) {
  const holder = span && document.querySelector(`[data-source="${CSS.escape(source)}"]`);
  if (!holder) return;
  const [range, walker] = [new Range(), document.createTreeWalker(holder, NodeFilter.SHOW_TEXT)];
  for (let passed = 0, node; (node = walker.nextNode()); passed += node.nodeValue.length) {
    if (span[0] >= passed && span[0] < passed + node.nodeValue.length) range.setStart(node, span[0] - passed);
    if (span[1] > passed + node.nodeValue.length) continue;
    range.setEnd(node, span[1] - passed);
    return range.toString() === quote ? range : undefined;
  }
}

/** @param {import("./task.js").Context} context */
export function commenting(context) {
  const element = h("section.comments", { "aria-label": "Your comments" });
  const offer = h(
    "button.primary.offer",
    { hidden: true, onmousedown: (event) => event.preventDefault(), onclick: () => write(selected().comment) },
    "Comment ",
    h("kbd", "C"),
  );
  const isOpen = () =>
    context.detail?.task.situation.choices.some(({ choice }) => choice === "revise" || choice === "rework") ||
    context.detail?.comments.length > 0;
  const save = (comment) => api("comments", context.place, comment).then(context.refresh);

  /** @param {Comment} comment */
  function write(comment) {
    const [field, trouble] = [
      h("textarea", { rows: 4, required: true, autofocus: true, "aria-label": "Your comment" }),
      h("div"),
    ];
    const key = JSON.stringify([comment.source, comment.span, comment.text]);
    field.value = unsaved.get(key) ?? comment.text;
    field.oninput = () => unsaved.set(key, field.value);
    const submit = (event) => {
      event.preventDefault();
      const saved = () => {
        unsaved.delete(key);
        dialog.close();
        if (comment.text) document.getElementById(`edit-${comment.id}`)?.focus();
      };
      save({ ...comment, text: field.value }).then(saved, (error) => trouble.replaceChildren(refusal(error)));
    };
    const dialog = openDialog(
      `Comment on ${comment.source}`,
      submit,
      [comment.quote && h("blockquote.quote", comment.quote), field, trouble],
      h("button.primary", "Save comment"),
    );
    getSelection().removeAllRanges();
  }

  const place = () => {
    const found = isOpen() && selected();
    offer.hidden = !found;
    if (!found) return;
    const end = [...found.range.getClientRects()].at(-1) ?? found.range.getBoundingClientRect();
    offer.style.left = `${Math.max(8, Math.min(end.right - 50, innerWidth - 150)) + scrollX}px`;
    offer.style.top = `${end.bottom + 6 + scrollY}px`;
  };
  const onKey = (event) => {
    // By the key's place, so that it works under a Korean input method too.
    if (
      event.code !== "KeyC" ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      offer.hidden ||
      document.querySelector("dialog")
    )
      return;
    event.preventDefault();
    offer.click();
  };
  const leaving = new AbortController();
  const listen = (name, listener) => document.addEventListener(name, listener, { signal: leaving.signal });
  listen("selectionchange", place);
  listen("keydown", onKey);
  listen("comment", (event) => write({ id: Date.now(), source: event.detail, quote: "", span: null, text: "" }));
  document.body.append(offer);

  const actions = (comment) =>
    h(
      "p.links",
      comment.span &&
        h(
          "button.link",
          { onclick: () => rangeOf(comment)?.startContainer.parentElement.scrollIntoView({ block: "center" }) },
          "Show",
        ),
      h("button.link", { id: `edit-${comment.id}`, onclick: () => write(comment) }, "Edit"),
      h("button.link", { onclick: () => save({ ...comment, text: "" }) }, "Delete"),
    );
  return {
    element,
    update() {
      const { comments } = context.detail;
      document.body.classList.toggle("can-comment", isOpen());
      keyed(element, [comments, isOpen()], () =>
        comments.length
          ? h(
              "div.card",
              h("header", h("h2", `Your comments (${comments.length})`), h("span.meta", "not sent yet")),
              comments.map((it) => commentCard(it, actions(it))),
            )
          : isOpen() &&
            h(
              "p.tip",
              "Select a passage to comment on it. Your comments go to the agent together, as one request for changes.",
            ),
      );
    },
    highlight: () =>
      CSS.highlights?.set("commented", new Highlight(...(context.detail?.comments ?? []).map(rangeOf).filter(Boolean))),
    leave() {
      leaving.abort();
      offer.remove();
    },
  };
}
