// All projects: first what waits on the user.

import { api, taskLink } from "./api.js";
import {
  badge,
  empty,
  folderName,
  h,
  keyed,
  ownWork,
  pipeline,
  refusal,
  stateBadge,
  time,
  who,
  withCode,
} from "./dom.js";

/** Where a slot's task stands. At a gate the page's own buttons are the way on. @param {any} status @returns {string} */
export function standing({ task, summary }) {
  const { headline, choices, question } = task.situation;
  return choices[0]?.choice === "review" || question ? headline : summary;
}

/** @param {any} status */
const place = (status) => folderName(status.project) + (status.slot === "default" ? "" : ` · ${status.slot}`);

/** @param {{status: any, stages: any[]}} slot */
const taskCard = ({ status, stages }) =>
  h(
    `a.card.task${status.needs_user ? ".yours" : ""}`,
    { id: status.task.id, href: taskLink({ project: status.project, id: status.task.id }) },
    h(
      "div",
      h("p.meta", { title: status.project }, place(status), " · ", time(status.task.updated_at)),
      h("h3", status.task.title),
      h("p", withCode(standing(status))),
      ownWork(status.task),
    ),
    pipeline(stages),
  );

/** @param {any} agent */
const presence = (agent) =>
  badge(
    `${who(agent.agent)} ${agent.presence}${agent.unread ? `, ${agent.unread} unread` : ""}`,
    agent.presence === "not connected" ? "plain" : "good",
  );

/** A project's row, which lists its tasks when it is opened. @param {string} project */
function projectRow(project) {
  const [agents, list] = [h("span.agents"), h("div.tasks")];
  let slots = [];
  const row = (task) => [
    h(
      "a",
      { href: taskLink({ project, id: task.id }) },
      h("span", task.title),
      stateBadge(task),
      time(task.updated_at),
    ),
    ownWork(task),
  ];
  const fill = () =>
    element.open &&
    keyed(
      list,
      slots.map((status) => status.task?.updated_at),
      async () => {
        const { tasks, problems = [] } = await api("tasks", { project });
        return [
          tasks.length ? tasks.map(row) : empty("No tasks yet. Start one with `kahctl task create`."),
          problems.map(refusal),
        ];
      },
    );
  const element = h(
    "details.card.project",
    { ontoggle: fill },
    h("summary", h("b", folderName(project)), h("span.meta", project), agents),
    list,
  );
  const update = (now) => {
    slots = now;
    keyed(agents, slots[0].agents, () => slots[0].agents.map(presence));
    fill();
  };
  return { element, update };
}

export function homeView() {
  const [tasks, projects, rows] = [h("div"), h("div"), new Map()];
  const update = async () => {
    const { slots, problems } = await api("overview");
    const active = slots
      .filter((slot) => slot.status.task)
      .sort((a, b) => a.status.task.updated_at.localeCompare(b.status.task.updated_at));
    const [yours, others] = [true, false].map((needs) => active.filter((slot) => slot.status.needs_user === needs));
    document.title = yours.length ? `(${yours.length}) kah` : "kah";
    keyed(tasks, [active, problems], () => [
      h("h1", "Waiting on you"),
      yours.length ? yours.map(taskCard) : empty("Nothing needs you now."),
      others.length > 0 && [h("h2", "With the agents"), others.map(taskCard)],
      [...problems, ...slots.flatMap((slot) => slot.status.problems ?? [])].map(refusal),
    ]);
    const paths = [...new Set(slots.map((slot) => slot.status.project))];
    for (const path of paths) {
      if (!rows.has(path)) rows.set(path, projectRow(path));
      rows.get(path).update(slots.map((slot) => slot.status).filter((status) => status.project === path));
    }
    keyed(projects, paths, () => [
      h("h2", "Projects"),
      paths.length
        ? paths.map((path) => rows.get(path).element)
        : empty("None is set up. Run `kahctl init --workflow` in one."),
    ]);
  };
  return { element: h("div.home", tasks, projects), update };
}
