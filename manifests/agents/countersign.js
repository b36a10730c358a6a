// The tool calls of one run, gated by Countersign. It fails closed: only a granted claim runs anything.
import { setTimeout as sleep } from "node:timers/promises";

const { COUNTERSIGN_URL: url, COUNTERSIGN_TOKEN: token } = process.env;
if (!url || !token) throw new Error("Set COUNTERSIGN_URL to the server's address, and COUNTERSIGN_TOKEN to the agent's token.");

export class Gate {
  #run;
  #approved = new Map(); // proposals, by the tool call's id

  /** `run` is unique to the run, and the same whenever it is resumed. */
  constructor(run) {
    this.#run = run;
  }

  /**
   * Proposes a tool call, and waits for people. It gives the `args` that may run, or else a `message` for the model.
   * It throws if the gate is away; asking again then finds the same proposal.
   */
  async review(callId, action, args) {
    let proposal;
    try {
      proposal = await api("proposals", { action, args, session: this.#run }, { "Idempotency-Key": `${this.#run}:${callId}` });
    } catch (error) {
      if (error.status === 422) return { message: `It did not run. ${error.message}` }; // the model can mend its arguments
      throw error;
    }
    console.error(`Proposal ${proposal.id}: ${proposal.message}`);
    while (!proposal.claimable && (!proposal.done || proposal.state === "superseded")) {
      await sleep(100); // a server that is stopping answers at once
      proposal = await api(`proposals/${proposal.id}?wait=50s`);
    }
    if (!proposal.claimable) return { message: forModel(proposal) };
    this.#approved.set(callId, proposal);
    return { args: proposal.args };
  }

  /** What `review` gave for that call. */
  approvedArgs(callId) {
    return this.#approved.get(callId)?.args;
  }

  /** Runs `act(args)` if the claim for exactly those arguments is granted, which happens once. It gives the tool's answer. */
  async once(callId, args, act) {
    const id = this.#approved.get(callId)?.id;
    if (!id) return "It did not run, since it was not approved. Stop, and tell the user.";
    try {
      const claimed = await api(`proposals/${id}/claim`, { args });
      if (claimed.id !== id || claimed.state !== "executing") throw new Error("The answer does not grant the claim.");
    } catch (error) {
      return `This call ran nothing. Stop, and tell the user. ${error.message}`;
    }

    let outcome;
    try {
      outcome = { state: "executed", result: await act(args) };
    } catch (error) {
      outcome = { state: "indeterminate", result: { error: String(error) } }; // it may have acted before it threw
    }
    return api(`proposals/${id}/outcome`, outcome).then(
      forModel,
      (error) => `Do not repeat it. Its outcome is ${JSON.stringify(outcome)}, but that is not on record. ${error.message}`,
    );
  }
}

function forModel({ message, args, result }) {
  return `${message} ${JSON.stringify({ args, result })}`;
}

async function api(path, body, headers) {
  const response = await fetch(`${url.replace(/\/$/, "")}/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(90_000),
  }).catch((cause) => {
    throw new Error("Countersign could not be reached.", { cause });
  });
  if (!response.ok) {
    throw Object.assign(new Error(`Countersign answered ${response.status}: ${await response.text()}`), { status: response.status });
  }
  const proposal = await response.json();
  if (!proposal?.id || !proposal.state) throw new Error("Countersign's answer is not a proposal.");
  return proposal;
}
