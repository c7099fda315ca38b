// The process of one trial: takes it as JSON, and prints the outcome as JSON. It loads one engine only, so that its
// peak RSS is that engine's.

import type { Trial } from "./case.ts";
import { runTrial } from "./engines.ts";
import { SUITES } from "./suites.ts";

const trial: Trial = JSON.parse(process.argv[2]);
const [subject] = SUITES[trial.suite].cases(trial).filter(({ name }) => name === trial.name);
// A host has work of its own. Without any, a query that waits for ever would let the process end.
setInterval(() => {}, 60_000);
process.stdout.write(`\n${JSON.stringify(await runTrial(trial, subject))}`, () => process.exit());
