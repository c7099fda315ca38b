import { fstatSync } from "node:fs";
import { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { unlessAborted } from "../../runtime/unless-aborted.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import type { QueryStats } from "../execution/stats.ts";
import type { QueryNode } from "../logical/query-node.ts";
import { Query } from "../query.ts";
import { write } from "../write/destinations.ts";
import { writeStdout } from "./stdout.ts";
import type { Target } from "./target.ts";
import { printableLines } from "./terminal/printable.ts";
import type { ProgressBar } from "./terminal/progress-bar.ts";
import { screenOf } from "./terminal/screen.ts";

interface Delivery {
  readonly core: EngineCore;
  readonly node: QueryNode;
  readonly signal: AbortSignal;
  readonly bar: ProgressBar;
  relabel(text: string): string;
}

async function print({ bar, signal }: Delivery, text: string): Promise<void> {
  bar.end();
  await unlessAborted(signal, writeStdout(text));
}

function guardedStdout(bar: ProgressBar): Writable {
  const { stdout } = process;
  const kind = fstatSync(stdout.fd);
  // What goes into a pipe may come out on the terminal, where the bar would be in its way.
  const mayShow = stdout.isTTY || kind.isFIFO() || kind.isSocket();
  const decoder = new StringDecoder();
  return new Writable({
    write(chunk: Buffer, _, done) {
      if (mayShow) bar.end();
      stdout.write(stdout.isTTY ? printableLines(decoder.write(chunk)) : chunk, done);
    },
  });
}

/** Runs the query, and gives its figures unless it was only planned. */
export async function deliver(delivery: Delivery, target: Target): Promise<QueryStats | undefined> {
  const { core, node, signal, bar, relabel } = delivery;
  const options = { signal, onProgress: bar.onProgress };
  switch (target.kind) {
    case "file":
      return write(core, node, target.path, { ...options, ...target.options });
    case "stdout":
      return write(core, node, guardedStdout(bar), { ...options, ...target.options });
    case "plan":
      await print(delivery, `${printableLines(relabel(await new Query(core, node).explain(options)))}\n`);
      return undefined;
    case "explanation": {
      const rows = new Query<{ explain_value: string }>(core, node).rows(options);
      for await (const row of rows) await print(delivery, `${printableLines(relabel(row.explain_value))}\n`);
      return rows.stats;
    }
    case "table": {
      const { previewOf } = await import("./table/preview.ts");
      const { renderTable } = await import("./table/render.ts");
      const room = { maxRows: target.maxRows, width: screenOf(process.stdout).width };
      const { preview, stats } = await previewOf(new QueryRun(core, node, options), room);
      await print(delivery, renderTable(preview, screenOf(process.stdout)));
      return stats;
    }
  }
}
