#!/usr/bin/env node
import { createRequire } from "node:module";
import { messageOf } from "../../errors/messages.ts";
import { hideSecrets } from "../../io/addresses.ts";
import { parseFlags, UsageError } from "./flags.ts";
import { HELP } from "./help.ts";
import { run } from "./run.ts";
import { isClosedPipe, writeStdout } from "./stdout.ts";
import { printable } from "./terminal/printable.ts";

/** Gives the exit status. */
async function main(): Promise<number> {
  const { values, positionals } = parseFlags(process.argv.slice(2));
  if (values.help || values.version) {
    await writeStdout(values.help ? HELP : `${createRequire(import.meta.url)("../package.json").version}\n`);
    return 0;
  }
  return run(values, positionals);
}

// A write that matters has a callback, which is told of the error. Without a listener it would also be thrown.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

process.exitCode = await main().catch((thrown: unknown) => {
  if (isClosedPipe(thrown)) return 0;
  const isUsage = thrown instanceof UsageError;
  process.stderr.write(
    `spillway: ${printable(hideSecrets(messageOf(thrown)))}\n${isUsage ? "See spillway --help.\n" : ""}`,
  );
  return isUsage ? 2 : 1;
});
