// One task: its heading, the decisions, the tabs and the comments.

import { api, taskLink } from "./api.js";
import { codeTab } from "./code.js";
import { commenting } from "./comments.js";
import { decisionButtons, openQuestion } from "./decisions.js";
import { designTab } from "./design.js";
import { h, keyed, ownWork, pipeline, stateBadge, who, withCode, words } from "./dom.js";
import { evidenceTab } from "./evidence.js";
import { conversationTab, timelineTab } from "./history.js";
import { standing } from "./home.js";

/**
 * @typedef {object} Context
 * @property {import("./api.js").TaskAddress} place
 * @property {any} [detail] The task as it is on screen.
 * @property {Record<string, string>} [query]
 * @property {HTMLElement & {drawn?: Promise<boolean>}} body
 * @property {HTMLElement} beside Above the comments.
 * @property {(changes: object) => void} go Changes the query.
 * @property {() => Promise<void>} refresh
 */

const ROLES = ["designer", "reviewer", "implementer", "validator"];
const TABS = {
  design: designTab,
  evidence: evidenceTab,
  code: codeTab,
  timeline: timelineTab,
  conversation: conversationTab,
};

/** @param {import("./api.js").TaskAddress} place @param {() => Promise<void>} refresh */
export function taskView(place, refresh) {
  const [heading, tabs, buttons, body, beside] = [
    h("div.heading"),
    h("nav.tabs"),
    h("div.buttons"),
    h("div.body"),
    h("div"),
  ];
  /** @type {Context} */
  const context = {
    place,
    body,
    beside,
    refresh,
    go: (changes) => (location.hash = taskLink(place, { ...context.query, ...changes })),
  };
  const comments = commenting(context);
  const aside = h("aside", comments.element, beside);
  const element = h("div.task-view", heading, h("div.bar", tabs, buttons), h("div.columns", body, aside));
  element.addEventListener("drawn", comments.highlight);
  let [firstTab, updates] = [undefined, 0];

  const update = async (query) => {
    const mine = ++updates;
    const detail = await api("task", place);
    if (mine !== updates) return;
    const { task, status, stages } = detail;
    firstTab ??= detail.judgements.length ? "evidence" : "design";
    const tab = Object.hasOwn(TABS, query.tab) ? query.tab : firstTab;
    Object.assign(context, { detail, query });
    document.title = `${status?.needs_user ? "● " : ""}${task.title} · kah`;
    element.dataset.tab = tab;

    keyed(heading, [task, status?.summary], () => [
      h(
        "div",
        h("h1", task.title),
        h("p.meta", stateBadge(task, status?.needs_user), ` ${task.id} · ${task.type} · slot ${task.slot}`),
        h("p.meta", ROLES.map((role) => `${words(role)}: ${who(task.roles[role])}`).join(" · ")),
        ownWork(task),
        task.unverified &&
          h("p.notice.bad", "This task's file was edited or comes from another machine, so nothing here is proven."),
        status && h("p.standing", { role: "status" }, withCode(standing(status))),
        openQuestion(detail),
      ),
      pipeline(stages),
    ]);
    keyed(tabs, tab, () =>
      Object.keys(TABS).map((name) =>
        h(
          "a",
          { id: `tab-${name}`, href: taskLink(place, { tab: name }), "aria-current": name === tab && "page" },
          words(name),
        ),
      ),
    );
    comments.update();
    if (tab !== "design") keyed(beside, null, () => []);
    await TABS[tab](context);
    // Only now, so that no button stands for a version that is not on screen yet.
    if (mine !== updates) return;
    const isCurrent =
      (await context.body.drawn) &&
      (tab !== "design" || !query.version || Number(query.version) === task.design_version);
    keyed(buttons, [task, detail.tree_hash, detail.comments.length, isCurrent], () =>
      decisionButtons(context, detail, isCurrent),
    );
  };
  return { element, update, leave: comments.leave };
}
