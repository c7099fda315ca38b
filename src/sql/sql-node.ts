import type { SourceOpener } from "../../operators/scan/source.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import { fileSource, type ReadOptions } from "../io/sources.ts";
import type { PlanNode } from "../plan/nodes.ts";
import type { Catalog } from "./context.ts";
import type { Parameters } from "./parameters.ts";
import type { Statement } from "./syntax/parse.ts";

type Tables = ReadonlyMap<string, PlanNode>;

function loadCompiler(): Promise<typeof import("./compile.ts")> {
  return importLazily(() => import("./compile.ts"));
}

/**
 * A statement as a part of a plan. It is compiled whenever the plan runs, since only then are its tables'
 * columns known, and the parser is loaded no sooner.
 *
 * @param registered gives the engine's tables. A query never changes, so a name keeps the table that it has now.
 * @param sourceAt gives what a path in the statement stands for
 */
export function sqlNode(
  text: string,
  parameters: Parameters,
  registered: () => Tables,
  sourceAt: (path: string, options: ReadOptions) => SourceOpener = fileSource,
): PlanNode {
  const atFirst = registered();
  const files = new Map<string, PlanNode>();
  const catalog: Catalog = {
    names: () => [...atFirst.keys(), ...registered().keys()],
    table: (name) =>
      [...atFirst, ...registered()].find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1],
    file(path, format) {
      const key = `${format} ${path}`;
      const node = files.get(key) ?? { kind: "read", source: sourceAt(path, { format }) };
      files.set(key, node);
      return node;
    },
  };
  let statement: Statement | undefined;
  return {
    kind: "deferred",
    label: "a SQL query",
    async inputs() {
      const passed = [...parameters.values()].flatMap((given) => (given.kind === "table" ? given.node : []));
      if (registered().size === 0) return passed;
      try {
        const { registeredTablesIn } = await loadCompiler();
        return [...passed, ...(await registeredTablesIn(text, catalog))];
      } catch {
        // Without tokens, as when a quote is left open, nothing tells which tables were meant.
        return passed;
      }
    },
    async expand(inspector) {
      const { compileStatement, parseStatement } = await loadCompiler();
      statement ??= await parseStatement(text);
      return compileStatement(statement, parameters, catalog, inspector);
    },
  };
}
