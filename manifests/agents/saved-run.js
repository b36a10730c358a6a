// Stands in for your database: keeps a paused run in the file that the command line names, if it names one.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";

const file = process.argv[2];

/** `saved` is undefined in a new run. */
export const { runId, saved } = file && existsSync(file) ? deserialize(readFileSync(file)) : { runId: randomUUID() };

export function save(state) {
  if (file) writeFileSync(file, serialize({ runId, saved: state }), { mode: 0o600 });
}
