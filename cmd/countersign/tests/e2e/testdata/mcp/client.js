// The official MCP client, driven by lines of JSON. It answers each call with one line.
// Usage: node client.js URL, or node client.js PROGRAM ARGUMENT...
import { createInterface } from "node:readline";
import { mock } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { DEFAULT_REQUEST_TIMEOUT_MSEC } from "@modelcontextprotocol/sdk/shared/protocol.js";

const [target, ...args] = process.argv.slice(2);
const transport = target.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(target), {
      requestInit: { headers: { Authorization: `Bearer ${process.env.COUNTERSIGN_TOKEN}` } },
    })
  : new StdioClientTransport({ command: target, args, env: process.env });

let lastSent;
const send = transport.send.bind(transport);
transport.send = (...message) => (lastSent = send(...message));

// The test says when the client's own time-out passes. This comes before the first request, since the mock cannot
// cancel a real timer: fetch's keep-alive timer would fire four seconds later, and fail whichever call was open.
mock.timers.enable({ apis: ["setTimeout"] });

const client = new Client({ name: "test", version: "1" });
await client.connect(transport);
const print = (value) => console.log(JSON.stringify(value));
print(await client.listTools());

for await (const line of createInterface({ input: process.stdin })) {
  if (line === "time out") {
    mock.timers.tick(DEFAULT_REQUEST_TIMEOUT_MSEC);
    continue;
  }
  client.callTool(JSON.parse(line)).then(print, async (error) => {
    await lastSent; // the cancellation
    await client.ping();
    print({ isError: true, content: [{ type: "text", text: `thrown: ${error.message}` }] });
  });
}
mock.timers.reset();
await client.close();
