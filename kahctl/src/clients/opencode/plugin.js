// Written by `kahctl init`, which replaces any change to it. `kahctl deinit` removes it.
//
// This OpenCode plugin registers kah's MCP server, reports events to `kahctl hook`, and starts a turn when that server
// asks for one. A tool is stopped only by a denial from kah, and never by a failure in here.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import { createInterface } from "node:readline";

/**
 * @typedef {{ providerID: string, modelID: string }} Model
 * @typedef {{ agent: string, model: Model, variant?: string }} Choice What the user chose for a prompt.
 * @typedef {{ type: string, text?: string, id?: string, synthetic?: boolean }} Part
 * @typedef {{ type?: string, command?: string[], environment?: Record<string, string> }} Server
 * @typedef {{ mcp?: Record<string, Server>, permission?: Record<string, unknown> }} Config
 * @typedef {{ address: string, token: string, close: () => void }} Inbox
 * @typedef {{ tool: string, sessionID: string }} ToolCall
 * @typedef {{ permissionDecisionReason?: string, additionalContext?: string }} Reply What the hook has printed.
 * @typedef {{ output?: string, content?: Part[] }} ToolResult A tool of an MCP server has `content`.
 *
 * @typedef {{ type: string, message?: string, next?: number }} Status With `retry`, `next` is when, in milliseconds.
 *
 * @typedef {object} Event
 * @property {string} type
 * @property {{ sessionID?: string, status?: Status, info?: { id: string, parentID?: string }, error?: { data?: { message?: string, statusCode?: number } } }} properties
 *
 * @typedef {object} Api The part of OpenCode's API that is used here.
 * @property {{ status: () => Promise<{ data?: Record<string, { type: string }> }>, promptAsync: (request: object) => Promise<unknown> }} session
 * @property {{ publish: (request: object) => Promise<unknown> }} tui
 */

// `kahctl init` fills in this line.
const SETTINGS = { program: "kahctl", callTimeoutMs: 0 };
const HOOK_TIMEOUT_MS = 3000;

/**
 * Runs kah's hook. It rejects unless the hook has printed something.
 * @param {object} input
 * @returns {Promise<Reply>}
 */
async function runHook(input) {
  const line = JSON.stringify(input);
  const output = await new Promise((resolve) => {
    const words = ["hook", "--agent", "opencode"];
    const options = { timeout: HOOK_TIMEOUT_MS, windowsHide: true };
    const child = execFile(SETTINGS.program, words, options, (_error, printed) => resolve(printed));
    child.stdin?.on("error", () => {});
    child.stdin?.end(line);
  });
  return JSON.parse(output).hookSpecificOutput;
}

/** Follows the sessions of one OpenCode, tells kah what they do, and wakes the one that the user prompted last. */
class Sessions {
  /** @type {Set<string>} */
  #subagents = new Set();
  /** @type {Map<string, Choice>} */
  #choices = new Map();
  /** @type {string | undefined} */
  #current;
  #isInTurn = false;
  #lastWords = "";
  /** @type {number | undefined} */
  #errorStatus;
  /** @type {Promise<Reply | undefined>} OpenCode does not wait for event handlers, so reports queue up here. */
  #lastReport = Promise.resolve(undefined);
  #api;
  #folder;

  /**
   * @param {Api} api
   * @param {string} folder
   */
  constructor(api, folder) {
    this.#api = api;
    this.#folder = folder;
  }

  /**
   * Sends an event in the format of Claude Code's hooks. It never rejects.
   * @param {string} event
   * @param {string} session
   * @param {object} [fields]
   * @returns {Promise<Reply | undefined>}
   */
  report(event, session, fields) {
    const model = this.#choices.get(session)?.model;
    const input = {
      hook_event_name: event,
      cwd: this.#folder,
      agent_id: this.#subagents.has(session) ? session : undefined,
      // With its provider, as `--model` takes it.
      model: model && `${model.providerID}/${model.modelID}`,
      ...fields,
    };
    this.#lastReport = this.#lastReport.then(() => runHook(input)).catch(() => undefined);
    return this.#lastReport;
  }

  /**
   * @param {string} session
   * @param {Choice} choice
   * @param {Part[]} parts
   */
  async prompted(session, choice, parts) {
    this.#choices.set(session, choice);
    if (this.#subagents.has(session)) return;
    // kah knows all the conversations of one window as one, and this one has not been told what the last was.
    if (this.#current && session !== this.#current) this.report("SessionStart", session);
    this.#current = session;
    this.#isInTurn = true;
    this.#lastWords = "";
    this.#errorStatus = undefined;
    const typed = parts.find((part) => part.type === "text");
    const reply = await this.report("UserPromptSubmit", session, { prompt: typed?.text ?? "" });
    const text = reply?.additionalContext;
    // The window does not show a synthetic part. Parts are sorted by id.
    if (text) parts.push({ ...(typed ?? parts[0]), id: `${parts.at(-1)?.id}k`, type: "text", text, synthetic: true });
  }

  /**
   * @param {string} session
   * @param {string} words
   */
  said(session, words) {
    if (session === this.#current) this.#lastWords = words;
  }

  /** @param {Event} event */
  take({ type, properties }) {
    const { info, error, status } = properties;
    const session = properties.sessionID ?? "";
    switch (type) {
      case "session.created":
      case "session.updated":
        if (info?.parentID) this.#subagents.add(info.id);
        break;
      case "session.deleted":
        if (info?.id === this.#current) this.#current = undefined;
        break;
      case "permission.asked":
      case "question.asked":
        this.report("PermissionRequest", session);
        break;
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        this.report("ElicitationResult", session);
        break;
      case "session.compacted":
        this.report("SessionStart", session);
        break;
      case "session.error":
        this.said(session, error?.data?.message ?? "");
        if (session === this.#current) this.#errorStatus = error?.data?.statusCode;
        break;
      case "session.status":
        // OpenCode waits as long as the provider asks it to, which may be hours, and the turn does not end meanwhile.
        if (status?.type === "retry") this.report("Retry", session, { reason: status.message, next_try: status.next });
        break;
      case "session.idle":
        // After an error or Esc, this event comes twice.
        if (session !== this.#current || !this.#isInTurn) break;
        this.#isInTurn = false;
        this.report("Stop", session, { last_assistant_message: this.#lastWords, error: this.#errorStatus?.toString() });
    }
  }

  /**
   * Starts a turn with the agent and model of the last prompt, so that a session in Plan stays in Plan.
   * @param {string} text
   * @returns {Promise<"sent" | "busy" | "no_session">}
   */
  async wake(text) {
    const id = this.#current;
    // Before the first prompt, only the window knows which agent and model the user has chosen.
    if (!id) return "no_session";
    const states = await this.#api.session.status();
    const state = states.data?.[id]?.type ?? "idle";
    if (state !== "idle") return "busy";
    const body = { ...this.#choices.get(id), parts: [{ type: "text", text }] };
    await this.#api.session.promptAsync({ path: { id }, body, throwOnError: true });
    // The user may have left that session, and must see its work and its dialogs.
    await this.#api.tui.publish({ body: { type: "tui.session.select", properties: { sessionID: id } } });
    return "sent";
  }
}

/**
 * Listens for wake-ups. Each is a line of JSON with the token and a text, and is answered with one word.
 * @param {Sessions} sessions
 * @returns {Promise<Inbox>}
 */
async function openInbox(sessions) {
  const token = randomUUID();
  /** @param {string} line */
  async function answer(line) {
    const request = JSON.parse(line);
    if (request.token !== token) return "wrong_token";
    return sessions.wake(request.text);
  }
  const server = createServer((socket) => {
    const lines = createInterface({ input: socket });
    socket.on("error", () => {});
    lines.on("error", () => {});
    lines.once("line", async (line) => {
      const word = await answer(line).catch(() => "failed");
      socket.end(`${word}\n`);
    });
  });

  // Only this user can enter the folder.
  const folder = mkdtempSync(join(tmpdir(), "kah-"));
  const address = process.platform === "win32" ? `\\\\.\\pipe\\kah-${randomUUID()}` : join(folder, "inbox");
  await new Promise((resolve, reject) => {
    server.on("error", reject);
    server.listen(address, () => resolve(undefined));
  });
  server.unref();
  function close() {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  }
  return { address, token, close };
}

/**
 * Adds kah's server to the configuration in memory. What the user has set for it wins.
 * @param {Config} config
 * @param {Inbox} [inbox]
 */
function register(config, inbox) {
  const bridge = {
    type: "local",
    command: [SETTINGS.program, "mcp", "--agent", "opencode"],
    // By default OpenCode ends a call after a minute, and a wait for messages may be longer.
    timeout: SETTINGS.callTimeoutMs,
    ...config.mcp?.bridge,
  };
  // Another server of that name gets neither the inbox nor the permission.
  if (bridge.type !== "local" || parse(bridge.command[0]).name !== "kahctl") return;
  if (inbox) {
    bridge.environment = { ...bridge.environment, KAH_INBOX: inbox.address, KAH_INBOX_TOKEN: inbox.token };
  }
  config.mcp = { ...config.mcp, bridge };

  const rules = Object.keys(config.permission ?? {});
  if (!rules.some((rule) => rule.startsWith("bridge"))) {
    config.permission = { ...config.permission, "bridge_*": "allow" };
  }
}

/**
 * Makes a handler that never fails, because OpenCode would pass its error on to the user's prompt or tool.
 * @template {unknown[]} Values
 * @param {(...values: Values) => unknown} handler
 * @returns {(...values: Values) => Promise<void>}
 */
function harmless(handler) {
  return async (...values) => {
    try {
      await handler(...values);
    } catch {
      // kah then knows less. Its check of the tree still finds a forbidden edit.
    }
  };
}

/**
 * OpenCode calls every export as a plugin, so this must be the only one.
 * @param {{ client: Api, directory: string }} context
 */
export async function Kah({ client, directory }) {
  const sessions = new Sessions(client, directory);
  // Without an inbox there are no wake-ups by this route, and all else works.
  const inbox = await openInbox(sessions).catch(() => undefined);

  /**
   * @param {{ sessionID: string, variant?: string }} input
   * @param {{ message: Choice, parts: Part[] }} output
   */
  function onPrompt({ sessionID, variant }, { message, parts }) {
    const choice = { agent: message.agent, model: message.model, variant };
    return sessions.prompted(sessionID, choice, parts);
  }

  /**
   * @param {ToolCall} call
   * @param {{ args: unknown }} output
   */
  async function beforeTool(call, output) {
    const fields = { tool_name: call?.tool, tool_input: output?.args };
    const reply = await sessions.report("PreToolUse", call?.sessionID, fields);
    if (reply?.permissionDecisionReason) throw new Error(reply.permissionDecisionReason);
  }

  /**
   * @param {ToolCall} call
   * @param {ToolResult} result
   */
  async function afterTool(call, result) {
    const reply = await sessions.report("PostToolUse", call.sessionID);
    const text = reply?.additionalContext;
    if (!text) return;
    if (result.content) result.content.push({ type: "text", text });
    else result.output = `${result.output ?? ""}\n\n${text}`;
  }

  /**
   * @param {{ sessionID: string }} input
   * @param {{ text: string }} output
   */
  function onText(input, output) {
    sessions.said(input.sessionID, output.text);
  }

  return {
    config: harmless((/** @type {Config} */ config) => register(config, inbox)),
    event: harmless((/** @type {{ event: Event }} */ input) => sessions.take(input.event)),
    "chat.message": harmless(onPrompt),
    "tool.execute.before": beforeTool,
    "tool.execute.after": harmless(afterTool),
    "experimental.text.complete": harmless(onText),
    dispose: harmless(() => inbox?.close()),
  };
}
