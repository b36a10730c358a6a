// The OpenAI Agents SDK's tool approvals, decided in Countersign. Usage: node openai-agents.js [SAVED_RUN]
import { Agent, run, RunState, setTracingDisabled, tool } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { Gate } from "./countersign.js";
import { refundSchema, sendRefund } from "./refund.js";
import { runId, save, saved } from "./saved-run.js";

const model = scriptedModel(); // or a real one, such as "gpt-5"
setTracingDisabled(true);

const gate = new Gate(runId);
const actions = { refund: "orders.refund" }; // the policy's name for each gated tool

const refund = tool({
  name: "refund",
  description: "Refund part of an order.",
  parameters: refundSchema,
  needsApproval: true,
  // The SDK cannot edit a call, so the tool runs the approved arguments in place of the model's.
  execute: (_asked, _context, { toolCall: { callId } }) => gate.once(callId, gate.approvedArgs(callId), sendRefund),
});

const agent = new Agent({ name: "Helpdesk", model, tools: [refund] });

async function decide(state, call) {
  const review = await gate.review(call.rawItem.callId, actions[call.name], JSON.parse(call.arguments));
  if (review.args) state.approve(call);
  else state.reject(call, { message: review.message });
}

let result = await run(agent, saved ? await RunState.fromString(agent, saved) : "Refund $25 of order A-1.");
while (result.interruptions.length) {
  const { state, interruptions } = result;
  save(state.toString());
  await Promise.all(interruptions.map((call) => decide(state, call)));
  result = await run(agent, state);
}
console.log(result.finalOutput);

// It asks for one refund, and then repeats what it is told.
function scriptedModel() {
  const reply = modelResponder(({ request: { input } }) =>
    input.at(-1).type === "function_call_result"
      ? [assistantMessage(`The model was told: ${input.at(-1).output.text}`)]
      : [functionCall("refund", { order: "A-1", cents: 2500 }, { callId: "call_1" })],
  );
  return new ScriptedModel([reply, reply]);
}
