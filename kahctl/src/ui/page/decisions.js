// The decisions. Each carries the hashes of what was on screen when its dialog opened.

import { api } from "./api.js";
import { isUnplanned } from "./code.js";
import { commentCard } from "./comments.js";
import { count, h, openDialog, ownWork, pathList, refusal, who, withCode } from "./dom.js";
import { beforeAndAfter, cautions, verdicts } from "./evidence.js";

/** What has been typed into each dialog, so that closing one loses nothing. */
const remarks = new Map();

/** The choice, if the daemon offers it, be it open or blocked. @param {any} detail @param {string} choice */
const offerOf = (detail, choice) => detail.task.situation.choices.find((offer) => offer.choice === choice);

/**
 * @param {import("./task.js").Context} context @param {any} detail
 * @param {{title: string, label: string, tone: string, content: any, reason?: {label: string, required: boolean}, fields: (form: FormData) => object}} asked
 */
function ask(context, detail, { title, label, tone, content, reason, fields }) {
  const [trouble, button, key] = [h("div"), h(`button.${tone}`, label), `${detail.task.id} ${label}`];
  const field =
    reason &&
    h("textarea", {
      rows: 4,
      required: reason.required,
      autofocus: true,
      oninput: () => remarks.set(key, field.value),
    });
  if (field) field.value = remarks.get(key) ?? "";
  const submit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    const seen = { hash: detail.task.design_hash, reason: field?.value ?? "" };
    try {
      await api("decide", context.place, { ...seen, ...fields(new FormData(event.target)) });
      remarks.delete(key);
      dialog.close();
    } catch (error) {
      trouble.replaceChildren(refusal(error));
      trouble.scrollIntoView({ block: "nearest" });
    }
    button.disabled = false;
    context.refresh();
  };
  const dialog = openDialog(title, submit, [content, field && h("label", reason.label, field), trouble], button);
}

/** @param {any} detail */
const unsent = ({ comments }) =>
  comments.length > 0 && h("p.notice.warn", `${count(comments.length, "comment")} will not be sent.`);

/** @param {import("./task.js").Context} context @param {any} detail */
async function approve(context, detail) {
  const { task, criteria } = detail;
  let lost;
  const accepted = await api("tree-changes", context.place).catch((error) => ((lost = error), []));
  const checks = criteria.filter((criterion) => criterion.check);
  ask(context, detail, {
    title: `Approve version ${task.design_version}?`,
    label: accepted.length ? "Accept the changes and approve" : "Approve",
    tone: "go",
    content: [
      h(
        "p",
        `${who(task.roles.implementer)} will implement the design with hash `,
        h("code", task.design_hash.slice(0, 12)),
        ".",
      ),
      task.state === "awaiting_user_decision" &&
        h("p.notice.warn", "The review rejected this design. Approving overrules it."),
      unsent(detail),
      checks.length > 0 && [
        h("p", "These commands will be run in your project:"),
        checks.map(({ check }) => h("pre.command", check)),
      ],
      typeof detail.checks_path === "string" && [
        h(
          "label.option",
          h("input", { type: "checkbox", name: "before", checked: true }),
          "Run them once now, before the work. What changes in the tree meanwhile is undone.",
        ),
        h("p.meta", "They run with PATH=", h("code", detail.checks_path)),
      ],
      ownWork(detail.task),
      cautions(detail),
      checks.length < criteria.length &&
        h("p.meta", `${criteria.length - checks.length} of the criteria will be judged by the model only.`),
      accepted.length > 0 &&
        h("div.notice.warn", h("p", "The working tree has changed since it was recorded:"), pathList(accepted)),
      lost && refusal(lost),
    ],
    reason: { label: "A note for the agents (optional)", required: false },
    fields: (form) => ({ choice: "approve", accepted, check_before: form.has("before") }),
  });
}

/** @param {import("./task.js").Context} context @param {any} detail */
function requestChanges(context, detail) {
  const { comments } = context.detail;
  const designer = who(detail.task.roles.designer);
  const implementer = who(detail.task.roles.implementer);
  const option = (value, text) =>
    h("label.option", h("input", { type: "radio", name: "choice", value, checked: value === "rework" }), text);
  ask(context, detail, {
    title: "Request changes",
    label: "Send request",
    tone: "primary",
    content: [
      offerOf(detail, "rework")
        ? [
            option("rework", `${implementer} reworks the code; the design stays approved`),
            option("revise", `${designer} revises the design, which needs a new approval`),
          ]
        : h("p", `${designer} will revise the design${detail.task.approved ? ", which needs a new approval" : ""}.`),
      comments.map((comment) =>
        commentCard(
          comment,
          h("label.option.meta", h("input", { type: "checkbox", name: comment.id, checked: true }), "Send this one"),
        ),
      ),
    ],
    reason: { label: comments.length ? "Anything else?" : "What must change?", required: !comments.length },
    fields: (form) => ({
      choice: form.get("choice") ?? "revise",
      comments: comments.filter((comment) => form.has(comment.id)),
      tree_hash: offerOf(detail, "rework") ? detail.tree_hash : null,
    }),
  });
}

/** @param {import("./task.js").Context} context @param {any} detail @param {boolean} overriding */
async function complete(context, detail, overriding) {
  const troubles = [];
  const load = (name) => api(name, context.place).catch((error) => (troubles.push(error), []));
  const [[files = []], edited] = await Promise.all([load("code"), load("tree-changes")]);
  const unplanned = files.filter(isUnplanned);
  ask(context, detail, {
    title: overriding ? "Complete without a passed validation?" : "Complete the task?",
    label: overriding ? "Override and complete" : "Complete",
    tone: overriding ? "danger" : "go",
    content: [
      h(
        "ul.paths",
        detail.criteria.map((criterion) =>
          h("li", h("b", criterion.id), verdicts(detail, criterion), beforeAndAfter(detail, criterion)),
        ),
      ),
      ownWork(detail.task),
      cautions(detail),
      unplanned.length > 0 && h("div.notice.warn", h("p", "Changed, and not in the plan:"), pathList(unplanned)),
      edited.length > 0 && h("div.notice.warn", h("p", "The tree has changed since the validation:"), pathList(edited)),
      offerOf(detail, overriding ? "override" : "complete").blocked &&
        h("p.notice.bad", withCode(detail.task.situation.text)),
      troubles.map(refusal),
      unsent(detail),
    ],
    reason: overriding ? { label: "Why? This goes into the history.", required: true } : undefined,
    fields: () => ({ choice: overriding ? "override" : "complete", tree_hash: detail.tree_hash }),
  });
}

/** @param {import("./task.js").Context} context @param {any} detail */
const cancel = (context, detail) =>
  ask(context, detail, {
    title: "Cancel the task?",
    label: "Cancel the task",
    tone: "danger",
    content: h("p", "It ends for good. The working tree stays as it is."),
    reason: { label: "Why? (optional)", required: false },
    fields: () => ({ choice: "cancel" }),
  });

/** What an agent has asked, as plain text. @param {any} detail */
export function openQuestion({ task, option_lines }) {
  const { question } = task.situation;
  return question && h("div.notice.warn.question", h("p", [question.question, ...option_lines].join("\n")));
}

/** @param {import("./task.js").Context} context @param {any} detail */
function answer(context, detail) {
  const { situation } = detail.task;
  const { question } = situation.question;
  ask(context, detail, {
    title: situation.headline,
    label: "Send answer",
    tone: "primary",
    content: openQuestion(detail),
    reason: { label: "Your answer", required: true },
    fields: () => ({ choice: "answer", question }),
  });
}

/** @param {import("./task.js").Context} context @param {any} detail */
const note = (context, detail) =>
  ask(context, detail, {
    title: "Add to the brief",
    label: "Add the note",
    tone: "primary",
    content: h("p", "The agents get it without a new design round, and the work is validated against it."),
    reason: { label: "Your note", required: true },
    fields: () => ({ choice: "note" }),
  });

/** @param {import("./task.js").Context} context @param {any} detail @param {boolean} isCurrent False while an older version is shown. */
export function decisionButtons(context, detail, isCurrent) {
  const can = (choice) => offerOf(detail, choice) !== undefined;
  const { forward } = detail.task.situation;
  const overriding = forward === "override";
  /** A blocked choice can be opened, to see what is in its way. */
  const button = (tone, id, label, open) => {
    const blocked = (id === "approve" || id === "complete") && offerOf(detail, forward).blocked;
    const disabled = !isCurrent && id !== "cancel";
    const onclick = () => open(context, detail);
    return h(`button.${blocked ? "plain" : tone}`, { id, disabled, onclick, title: blocked?.message }, label);
  };
  const comments = detail.comments.length ? ` (${detail.comments.length})` : "";
  return [
    can("cancel") && button("quiet", "cancel", "Cancel task", cancel),
    can("note") && button("plain", "note", "Add a note", note),
    can("revise") && button(comments ? "primary" : "plain", "request", `Request changes${comments}`, requestChanges),
    can("answer") && button("go", "answer", "Answer", answer),
    can("approve") && button("go", "approve", `Approve v${detail.task.design_version}`, approve),
    can("override") &&
      button(overriding ? "plain" : "go", "complete", overriding ? "Override…" : "Complete", () =>
        complete(context, detail, overriding),
      ),
  ];
}
