import type { SourceOpener } from "../../operators/scan/source.ts";
import { EngineCore } from "../execution/engine-core.ts";
import { sourceNode } from "../logical/query-node.ts";
import type { ReadOptions } from "../read/sources.ts";
import { cannotMatch } from "../spark/refusal.ts";
import { sqlNode } from "../sql/sql-node.ts";
import { deliver } from "./deliver.ts";
import type { Flags } from "./flags.ts";
import { STDIN_PATHS, StandardInput } from "./input/standard-input.ts";
import { Interruption } from "./interruption.ts";
import { queryOf, settingsOf, sparkCore } from "./settings.ts";
import { isClosedPipe } from "./stdout.ts";
import { targetFor } from "./target.ts";
import { ProgressBar } from "./terminal/progress-bar.ts";
import { screenOf } from "./terminal/screen.ts";
import { describeFailure } from "./wording.ts";

const NOT_ON_SPARK: SourceOpener = {
  label: "standard input",
  open: () =>
    Promise.reject(cannotMatch("standard input", "Put the data in a file that the cluster can read")),
};

/** Gives the exit status. */
export async function run(flags: Flags, positionals: readonly string[]): Promise<number> {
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
