// client.mjs sdk|client BINARY ARGUMENTS: calls reasonix_start_task and prints the result.

const [flavour, command, task] = process.argv.slice(2);
const isOld = flavour === "sdk";
const { Client } = await import(
  isOld ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client"
);
const { StdioClientTransport } = await import(
  isOld ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio"
);

const client = new Client({ name: "trial", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
const env = { DEEPSEEK_BASE_URL: process.env.DEEPSEEK_BASE_URL };
await client.connect(new StdioClientTransport({ command, args: ["serve"], env }));
console.error(`${(await client.listTools()).tools.length} tools`);

const call = { name: "reasonix_start_task", arguments: JSON.parse(task) };
const options = { onprogress: ({ message }) => console.error(`progress: ${message}`) };
const result = await (isOld ? client.callTool(call, undefined, options) : client.callTool(call, options));
console.log(result.content[0].text);
await client.close();
