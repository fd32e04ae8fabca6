import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

export const kahctl = (...args) => JSON.parse(execFileSync("kahctl", ["--json", ...args]));

export async function connect(agent, { capabilities = {}, env = {}, prepare = () => {} } = {}) {
  const client = new Client({ name: "sdk-test", version: "1" }, { capabilities });
  prepare(client);
  // Whatever starts a shim is an agent's client to kah, and this script runs the user's commands too. So a shell
  // starts the shim. Without the `exit`, the shell could replace itself with it.
  const args = ["-c", 'kahctl mcp --agent "$1"; exit $?', "client", agent];
  await client.connect(new StdioClientTransport({ command: "sh", args, env: { ...process.env, ...env } }));
  const call = async (name, args = {}, options) => {
    const result = await client.callTool({ name, arguments: args }, undefined, options);
    return { ...JSON.parse(result.content[0].text), isError: result.isError };
  };
  return { client, call };
}
