// Building the page. Text always goes in as text; the only markup is what `prose` is given by the server.

/** Control characters, and the marks that make text show in another order than it has. */
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u200b\u{e0000}-\u{e007f}]/gu;
/** @param {string} text */
const clean = (text) => text.replace(UNSAFE, (found) => `\\u{${found.codePointAt(0).toString(16)}}`);

/** @param {any[]} children @returns {(Node | string)[]} */
const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : clean(String(child))));

/**
 * @template {string} Name
 * @typedef {Name extends `${infer Tag}.${string}` ? ElementNamed<Tag> : Name extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Name] : HTMLElement} ElementNamed
 */

/**
 * @template {string} Name
 * @param {Name} name A tag with its classes, as in `div.card.wide`.
 * @param {...any} children After any attributes and `on…` listeners. What is false or null is left out.
 * @returns {ElementNamed<Name>}
 */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  for (const child of nodes(children)) element.append(child);
  return /** @type {ElementNamed<Name>} */ (element);
}

/**
 * Fills `element` anew only if `key` has changed, so that a live update takes no selection, scroll or focus.
 * @param {HTMLElement & {key?: string, drawn?: Promise<boolean>}} element @param {any} key @param {() => any} build
 * @returns {Promise<boolean>} Whether that content is on screen.
 */
export function keyed(element, key, build) {
  const wanted = JSON.stringify(key);
  const draw = async () => {
    let built;
    let failed = false;
    try {
      built = await build();
    } catch (error) {
      [built, failed] = [refusal(error), true];
    }
    if (element.key !== wanted) return false;
    // So that the next update tries again.
    if (failed) element.key = undefined;
    const focused = element.contains(document.activeElement) && document.activeElement.id;
    element.replaceChildren(...nodes([built]));
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    element.dispatchEvent(new Event("drawn", { bubbles: true }));
    return !failed;
  };
  if (element.key !== wanted) {
    element.key = wanted;
    element.drawn = draw();
  }
  return element.drawn;
}

const BLOCKS_IN_A_CHUNK = 100;

/** Rendered Markdown. A long text is laid out only where it is seen. @param {string} html */
export function prose(html) {
  const element = h("div.prose");
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a"))
    Object.assign(link, { target: "_blank", rel: "noreferrer", title: link.href });
  if (element.childElementCount < 3 * BLOCKS_IN_A_CHUNK) return element;
  const [blocks, chunks] = [[...element.childNodes], []];
  element.replaceChildren();
  for (let start = 0; start < blocks.length; start += BLOCKS_IN_A_CHUNK) {
    chunks.push(h("div.chunk", blocks.slice(start, start + BLOCKS_IN_A_CHUNK)));
  }
  return h("div.prose", chunks);
}

/** @param {{message: string, hint?: string, paths?: any[]}} refused */
export const refusal = ({ message, hint, paths }) =>
  h(
    "div.notice.bad",
    { role: "alert" },
    h("p", withCode(message)),
    paths && pathList(paths),
    hint && h("p", withCode(hint)),
  );

/** The daemon's sentences put commands between backticks. @param {string} sentence */
export const withCode = (sentence) => sentence.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

/** @param {{path: string, change: string, in_design: boolean}[]} paths */
export const pathList = (paths) =>
  h(
    "ul.paths",
    paths.map((it) => h("li", badge(it.change), h("code", it.path), it.in_design && badge("in the design", "warn"))),
  );

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
/**
 * @param {{state: string, paused: boolean, unverified: boolean, not_passed?: {stage: string}[]}} task
 * @param {boolean} [needsUser]
 */
export function stateBadge({ state, paused, unverified, not_passed = [] }, needsUser = false) {
  if (unverified) return badge(`${words(state)}, unverified`, "bad");
  if (not_passed.some(({ stage }) => stage === "completion")) return badge(`${words(state)}, overridden`, "warn");
  if (needsUser) return badge(words(state) + (paused ? ", paused" : ""), "warn");
  return badge(words(state), state === "completed" ? "good" : "plain");
}
/** @param {string} text */
export const empty = (text) => h("p.empty", withCode(text));
/** @param {string} name */
export const words = (name) => name.replace(/[_-]/g, " ").replace(/^./, (first) => first.toUpperCase());
/** @param {string} party */
export function who(party) {
  if (party === "user") return "You";
  if (party === "harness") return "kah";
  return party[0].toUpperCase() + party.slice(1);
}
/** The same inside a sentence. @param {string} party */
export const whom = (party) => (party === "user" ? "you" : who(party));

/** The style sheet has this many `agent-N` classes. */
const AGENT_TONES = 5;
/** The class with a party's colour. An agent's name is never a class: it could be `card`. @param {string} party */
export function toneOf(party) {
  if (party === "user" || party === "harness") return party;
  let sum = 0;
  for (const letter of party) sum += letter.charCodeAt(0);
  return `agent-${sum % AGENT_TONES}`;
}
/** A warning for each agent that judges what it made itself. @param {{own_work?: {text: string}[]}} task */
export const ownWork = ({ own_work = [] }) => own_work.map(({ text }) => h("p.notice.warn", text));
/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
/** @param {string} path */
export const folderName = (path) => path.split(/[\\/]/).pop();

const TIME = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
/** @param {string} stored */
export const time = (stored) => h("time", { datetime: stored, title: stored }, TIME.format(new Date(stored)));

/** Any other `progress` says how a stage ended without passing. */
const USUAL_PROGRESS = ["done", "current", "ahead"];

/** @param {{name: string, role: string | null, by: string | null, progress: string}[]} stages */
export const pipeline = (stages) =>
  h(
    "ol.pipeline",
    { "aria-label": "Stages" },
    stages.map(({ name, role, by, progress }) =>
      h(
        `li.${progress}.${by ? toneOf(by) : "plain"}`,
        { "aria-current": progress === "current" && "step" },
        h("b", name),
        h("small", { title: by && who(by) }, by ? who(by) : words(role)),
        !USUAL_PROGRESS.includes(progress) && h("small.outcome", progress),
      ),
    ),
  );

/** @param {string} id @param {string} label @param {(string | number)[][]} options Each a value and its text. @param {any} chosen @param {(value: string) => void} choose */
export const choice = (id, label, options, chosen, choose) =>
  h(
    "label.choice",
    label,
    h(
      "select",
      { id, onchange: (event) => choose(event.target.value) },
      options.map(([value, text]) => h("option", { value, selected: value == chosen }, text)),
    ),
  );

/**
 * A modal form. Esc closes it, and Ctrl-Enter submits it.
 * @param {string} title @param {(event: SubmitEvent) => void} onsubmit @param {any} content @param {HTMLElement} button
 * @returns {HTMLDialogElement}
 */
export function openDialog(title, onsubmit, content, button) {
  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing && button.click();
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const form = h(
    "form",
    { onsubmit, onkeydown },
    h("h2", title),
    h("div.content", content),
    h("div.buttons", back, button),
  );
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
