// The optimized plans of an engine's latest SQL statements. Parsing, binding and optimizing take a short query as long as
// its rows do. A plan is used again only with the same parameters, and once its files prove to have the same versions.

import { isDeepStrictEqual } from "node:util";
import { isVolatile } from "../../functions/expression.ts";
import { KiB } from "../../memory/sizes.ts";
import type { SourceOpener } from "../../operators/scan/source.ts";
import type { PlanContext, QueryNode } from "../logical/context.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { expressionsOf, relationsOf } from "../logical/walk.ts";
import type { Rule } from "../optimizer/rule.ts";

/** Plans lie outside the pool, so few are kept, and none that is large. */
const MOST_PLANS = 16;
const MOST_BYTES = 256 * KiB;
const BYTES_PER_ITEM = 16;

export interface OptimizedPlan {
  readonly logical: LogicalPlan;
  /** Of the result's columns. */
  readonly names: readonly string[];
}

interface Entry extends OptimizedPlan {
  readonly statement: NonNullable<QueryNode["statement"]>;
  readonly rules: readonly Rule[];
  readonly sources: readonly { readonly opener: SourceOpener; readonly version: unknown }[];
}

/** Roughly what plain data takes on the heap. It counts no further than `MOST_BYTES`. */
function bytesOf(data: object): number {
  const parts = new Set<object>([data]);
  let bytes = 0;
  for (const part of parts) {
    if (ArrayBuffer.isView(part)) bytes += part.byteLength;
    else
      for (const item of part instanceof Map ? [...part].flat() : Object.values(part)) {
        bytes += BYTES_PER_ITEM + (typeof item === "string" ? item.length : 0);
        if (typeof item === "object" && item !== null) parts.add(item);
      }
    if (bytes > MOST_BYTES) break;
  }
  return bytes;
}

/** An engine takes a new one whenever a table is registered. */
export class PlanCache {
  /** By their text, from the least recently used on. */
  readonly #entries = new Map<string, Entry>();

  /** Opens the plan's sources in the context, if it gives one. */
  async find(
    { statement }: QueryNode,
    rules: readonly Rule[],
    context: PlanContext,
  ): Promise<OptimizedPlan | undefined> {
    const entry = statement && this.#entries.get(statement.text);
    if (entry === undefined) return undefined;
    const { tables, parameters } = entry.statement;
    if (
      entry.rules !== rules ||
      tables !== statement?.tables ||
      !isDeepStrictEqual(parameters, statement.parameters)
    )
      return undefined;
    const openers = [...new Set(entry.sources.map(({ opener }) => opener))];
    const found = await Promise.all(openers.map((opener) => context.openVersioned(opener)));
    const sources = entry.sources.flatMap(({ opener, version }) => {
      const source = found[openers.indexOf(opener)];
      return source && isDeepStrictEqual(source.opened.version, version) ? source : [];
    });
    if (sources.length < entry.sources.length) {
      this.#entries.delete(entry.statement.text);
      return undefined;
    }
    context.sources.push(...sources);
    this.#add(entry);
    return entry;
  }

  /** @param bound the plan before it was optimized */
  keep(
    { statement }: QueryNode,
    rules: readonly Rule[],
    context: PlanContext,
    bound: LogicalPlan,
    plan: OptimizedPlan,
  ): void {
    const isRepeatable =
      !context.isOfOneRun &&
      context.functions.length === 0 &&
      context.sources.every(({ opener, opened }) => opener.isFiles && opened.version) &&
      !relationsOf(bound).flatMap(expressionsOf).some(isVolatile);
    if (statement === undefined || !isRepeatable) return;
    const sources = context.sources.map(({ opener, opened }) => ({ opener, version: opened.version }));
    const kept = [plan, statement.text, statement.parameters, sources.map(({ version }) => version)];
    if (bytesOf(kept) <= MOST_BYTES) this.#add({ ...plan, statement, rules, sources });
  }

  #add(entry: Entry): void {
    this.#entries.delete(entry.statement.text);
    this.#entries.set(entry.statement.text, entry);
    const [oldest] = this.#entries.keys();
    if (this.#entries.size > MOST_PLANS) this.#entries.delete(oldest);
  }
}
