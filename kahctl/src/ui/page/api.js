// Requests to `kahctl ui`.

/** @typedef {{project: string, id?: string}} TaskAddress */

export class Refusal extends Error {
  /** @param {{code: string, message: string, hint: string, paths?: object[]}} fields */
  constructor(fields) {
    super(fields.message);
    Object.assign(this, fields);
  }
}

/** @param {string} url @param {RequestInit} options @returns {Promise<any>} */
async function send(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal({ code: "offline", message: "kahctl ui is not running.", hint: "Start it, and open its link." });
  });
  if (response.ok) return response.json();
  const fallback = { code: "failed", message: `The request failed: ${response.statusText}.`, hint: "" };
  throw new Refusal(await response.json().catch(() => fallback));
}

/** Trades the link's token. A used link still opens the page in the browser that used it. @param {string} token */
export async function signIn(token) {
  const traded = await send("/session", { method: "POST", body: token }).catch(() => null);
  if (traded) localStorage.setItem("credential", traded.credential);
}

/** Posts `body` if there is one. @param {string} name @param {Record<string, any>} [query] @param {object} [body] */
export function api(name, query = {}, body) {
  const headers = { authorization: `Bearer ${localStorage.getItem("credential")}`, "content-type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  return send(`/api/${name}?${new URLSearchParams(query)}`, { headers, ...options });
}

/** @param {TaskAddress} place @param {object} [more] @returns {string} */
export const taskLink = (place, more = {}) => `#/task?${new URLSearchParams({ ...place, ...more })}`;
