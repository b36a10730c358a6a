// LangChain's human-in-the-loop middleware, with Countersign as the human. Usage: node langchain.js [SAVED_RUN]
import { isDeepStrictEqual } from "node:util";
import { Command, MemorySaver } from "@langchain/langgraph";
import { AIMessage, createAgent, fakeModel, humanInTheLoopMiddleware, tool } from "langchain";
import { Gate } from "./countersign.js";
import { refundSchema, sendRefund } from "./refund.js";
import { runId, save, saved } from "./saved-run.js";

const model = scriptedModel(); // or a real one, such as "openai:gpt-5"

const gate = new Gate(runId);
const actions = { refund: "orders.refund" }; // the policy's name for each gated tool

const refund = tool((args, { toolCall }) => gate.once(toolCall.id, args, sendRefund), {
  name: "refund",
  description: "Refund part of an order.",
  schema: refundSchema,
});

const checkpointer = Object.assign(new MemorySaver(), saved);
const agent = createAgent({
  model,
  tools: [refund],
  checkpointer,
  // Only per_call gives each request the id of its tool call.
  middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode: "per_call" })],
});

async function decide({ tool_call_id, name, args }) {
  const review = await gate.review(tool_call_id, actions[name], args);
  if (!review.args) return { type: "reject", message: review.message };
  if (isDeepStrictEqual(review.args, args)) return { type: "approve" };
  return { type: "edit", edited_action: { name, args: review.args } };
}

const thread = { configurable: { thread_id: runId } };
let result = await agent.invoke(saved ? null : { messages: "Refund $25 of order A-1." }, thread);
while (result.__interrupt__?.length) {
  save({ storage: checkpointer.storage, writes: checkpointer.writes });
  const decisions = await Promise.all(result.__interrupt__.map(async ({ id, value }) => [id, await decide(value)]));
  result = await agent.invoke(new Command({ resume: Object.fromEntries(decisions) }), thread);
}
console.log(result.messages.at(-1).text);

// It asks for one refund, and then repeats what it is told.
function scriptedModel() {
  const reply = (messages) =>
    messages.at(-1).type === "tool"
      ? new AIMessage(`The model was told: ${messages.at(-1).text}`)
      : new AIMessage({ content: "", tool_calls: [{ id: "call_1", name: "refund", args: { order: "A-1", cents: 2500 } }] });
  return fakeModel().respond(reply).respond(reply);
}
