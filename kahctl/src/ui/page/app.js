// Which view is shown, and keeping it current.

import { api, signIn } from "./api.js";
import { folderName, refusal } from "./dom.js";
import { homeView } from "./home.js";
import { taskView } from "./task.js";

const main = document.querySelector("main");
const connection = document.getElementById("connection");
/** @type {{name: string, element: HTMLElement, update: (query: Record<string, string>) => Promise<void>, leave?: () => void} | undefined} */
let view;

async function update() {
  const [path, search] = location.hash.split("?");
  const query = Object.fromEntries(new URLSearchParams(search));
  const name = path === "#/task" ? `${query.project} ${query.id}` : "home";
  if (view?.name !== name) {
    view?.leave?.();
    view = { name, ...(name === "home" ? homeView() : taskView({ project: query.project, id: query.id }, update)) };
    document.getElementById("crumb").textContent = name === "home" ? "" : folderName(query.project ?? "");
    main.replaceChildren(view.element);
    scrollTo(0, 0);
  }
  const updated = view;
  try {
    await updated.update(query);
    if (view === updated && !updated.element.isConnected) main.replaceChildren(updated.element);
  } catch (error) {
    if (view === updated && error.code !== "offline") main.replaceChildren(refusal(error));
  }
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function follow() {
  let seen;
  for (;;) {
    try {
      const revision = await api("changes", seen === undefined ? {} : { seen });
      connection.textContent = "";
      if (revision !== seen) await update();
      seen = revision;
      // A burst of changes is drawn once. A browser has few connections to a host, so a hidden tab holds one less often.
      await pause(document.hidden ? 3000 : 150);
    } catch (error) {
      connection.textContent = error.message;
      seen = undefined;
      await pause(2000);
    }
  }
}

async function arrive() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", "#/");
    await signIn(token);
  }
  await update();
}

addEventListener("hashchange", arrive);
await arrive();
follow();
