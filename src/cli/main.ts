// The `spillway` command. It is an entry of its own, which the library never imports.

import { messageOf } from "../../errors/messages.ts";
import { hideSecrets } from "../../io/addresses.ts";
import type { SourceOpener } from "../../operators/scan/source.ts";
import manifest from "../../package.json" with { type: "json" };
import { EngineCore } from "../execution/engine-core.ts";
import { sourceNode } from "../logical/context.ts";
import type { ReadOptions } from "../read/sources.ts";
import { cannotMatch } from "../spark/types.ts";
import { sqlNode } from "../sql/sql-node.ts";
import { deliver, targetFor } from "./deliver.ts";
import { type Flags, HELP, parseFlags, UsageError } from "./flags.ts";
import { ProgressBar } from "./progress-bar.ts";
import { queryOf, settingsOf, sparkCore } from "./settings.ts";
import { STDIN_PATHS, StandardInput } from "./standard-input.ts";
import { isClosedPipe, printable, screenOf, writeStdout } from "./terminal.ts";
import { describeFailure } from "./wording.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Turns a signal into an abort, so that the query can remove its files. A second signal does not wait for that. */
class Interruption {
  readonly #control = new AbortController();
  readonly signal = this.#control.signal;
  #received: NodeJS.Signals | undefined;

  constructor() {
    for (const name of SIGNALS) process.on(name, this.#onSignal);
  }

  /** Dies of the signal, if there was one: an exit status would not stop the loop of a shell script. */
  end(): void {
    this.#stopListening();
    if (this.#received) process.kill(process.pid, this.#received);
  }

  readonly #onSignal = (name: NodeJS.Signals): void => {
    this.#received = name;
    this.#stopListening();
    this.#control.abort();
  };

  #stopListening(): void {
    for (const name of SIGNALS) process.off(name, this.#onSignal);
  }
}

const NOT_ON_SPARK: SourceOpener = {
  label: "standard input",
  open: () =>
    Promise.reject(cannotMatch("standard input", "Put the data in a file that the cluster can read")),
};

/** Gives the exit status. */
async function run(flags: Flags, positionals: readonly string[]): Promise<number> {
  const settings = settingsOf(flags);
  const text = await queryOf(flags, positionals);
  const target = await targetFor(text, flags, settings.target);
  const core = flags.spark ? await sparkCore(flags.spark, flags) : new EngineCore(settings.engine);
  const stdin = new StandardInput(core.spillSpace, {
    options: settings.stdin,
    isReadOnce: flags["stdin-once"] === true,
    holdsQuery: STDIN_PATHS.includes(flags.file ?? ""),
  });
  const stdinSource = (options?: ReadOptions) => (flags.spark ? NOT_ON_SPARK : stdin.source(options));
  const tables = new Map([["stdin", sourceNode(stdinSource())]]);
  const node = sqlNode(
    text,
    new Map(),
    () => tables,
    (paths, options) =>
      paths.length === 1 && STDIN_PATHS.includes(paths[0])
        ? stdinSource(options)
        : core.fileSource(paths, options),
  );
  const relabel = (label: string): string => stdin.relabel(label);
  const bar = new ProgressBar(process.stderr);
  const interruption = new Interruption();
  const { signal } = interruption;
  try {
    const stats = await deliver({ core, node, signal, bar, relabel }, target).finally(() => bar.end());
    if (stats && flags.stats) {
      const { statsTree } = await import("./stats-tree.ts");
      process.stderr.write(statsTree(stats, screenOf(process.stderr), relabel));
    }
    const idleFlag = !stdin.isUsed && Object.keys(flags).find((name) => name.startsWith("stdin-"));
    if (idleFlag)
      process.stderr.write(`spillway: --${idleFlag} did nothing, since the query does not read stdin.\n`);
    return 0;
  } catch (thrown) {
    if (signal.aborted || isClosedPipe(thrown)) return 0;
    process.stderr.write(`spillway: ${await describeFailure(thrown, relabel)}\n`);
    return 1;
  } finally {
    await core.close();
    await stdin.close();
    interruption.end();
  }
}

/** Gives the exit status. */
async function main(): Promise<number> {
  const { values, positionals } = parseFlags(process.argv.slice(2));
  if (values.help || values.version) {
    await writeStdout(values.help ? HELP : `${manifest.version}\n`);
    return 0;
  }
  return run(values, positionals);
}

// A write that matters has a callback, which is told of the error. Without a listener it would also be thrown.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

function report(thrown: unknown): number {
  if (isClosedPipe(thrown)) return 0;
  const isUsage = thrown instanceof UsageError;
  process.stderr.write(
    `spillway: ${printable(hideSecrets(messageOf(thrown)))}\n${isUsage ? "See spillway --help.\n" : ""}`,
  );
  return isUsage ? 2 : 1;
}

// A run that never settles has failed.
process.exitCode = 1;
void main()
  .catch(report)
  .then((status) => {
    process.exitCode = status;
  });
