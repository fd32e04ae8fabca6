// The task's events, and the slot's conversation.

import { api, taskLink } from "./api.js";
import { badge, empty, h, keyed, prose, time, toneOf, who, whom, words } from "./dom.js";

const MESSAGES = 100;
const DEEDS = {
  create: "created the task",
  begin_design: "began the design",
  submit_design: "submitted the design",
  submit_design_review: "reviewed the design",
  start_implementation: "began to implement",
  request_design_change: "asked for another design",
  report_implementation: "reported the implementation",
  submit_validation: "validated the work",
  approve: "approved the design",
  "request-changes": "requested changes",
  complete: "completed the task",
  edit: "edited the design",
  skip: "skipped the stage",
  "accept-changes": "accepted the working tree",
  "check-before": "ran the checks before the work",
  verify: "ran the checks",
  restore: "restored files",
  pause: "paused the task",
  resume: "resumed the task",
  cancel: "cancelled the task",
  assign: "gave a role to another agent",
  "seal-failed": "found the seal broken",
};

/** @param {import("./task.js").Context} context */
export function timelineTab({ place, detail, body }) {
  const link = (event, { kind, version }) => {
    const where = /report|verification/.test(kind)
      ? { tab: "evidence", [kind]: version }
      : { tab: "design", version: event.design_version || "" };
    return h("a", { href: taskLink(place, where) }, `${words(kind)} v${version}`);
  };
  const item = (event) =>
    h(
      `li.${toneOf(event.actor)}`,
      h(
        "p",
        h("b", who(event.actor)),
        ` ${DEEDS[event.action] ?? event.action} `,
        event.from !== event.to && badge(words(event.to)),
        " ",
        time(event.time),
        event.model && h("span.meta", ` · ${event.model}`),
      ),
      event.artifacts.length > 0 &&
        h(
          "p.links",
          event.artifacts.map((artifact) => link(event, artifact)),
        ),
      event.note && h("blockquote", prose(event.note_html)),
    );
  return keyed(body, ["timeline", detail.events.length], () => h("ol.timeline", detail.events.map(item)));
}

/** @param {import("./task.js").Context} context */
export async function conversationTab({ place, query, body, go }) {
  const last = Number(query.last) || MESSAGES;
  const messages = await api("messages", { ...place, last });
  const item = ({ message, html }) =>
    h(
      `article.message.${toneOf(message.sender)}`,
      h(
        "p.meta",
        h("b", who(message.sender)),
        ` to ${message.to.map(whom).join(", ")} · `,
        time(message.timestamp),
        " ",
        message.to.includes("user") && badge("for you", "warn"),
        message.unread_by.length > 0 && badge("unread", "accent"),
      ),
      prose(html),
      message.attachments?.map(({ path }) => h("p.meta", "Attached: ", h("code", path))),
    );
  await keyed(body, ["conversation", messages.map(({ message }) => [message.id, message.unread_by])], () => [
    messages.length >= last &&
      h("button", { id: "earlier", onclick: () => go({ last: last * 4 }) }, "Show earlier messages"),
    messages.length ? messages.map(item) : empty("Nothing has been said in this slot."),
  ]);
}
