import type { Member } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Operator } from "../../operators/operator.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { Pace } from "../../runtime/turns.ts";
import { type Attempt, Binder, type Bound } from "../plan/bind/binder.ts";
import { bindScan } from "../plan/bind/columns.ts";
import type { Column } from "../plan/bind/scope.ts";
import type { Estimate } from "../plan/estimate.ts";
import { scansBehind } from "../plan/lineage.ts";
import { OF_RESULT, OF_WHOLE_INPUT } from "../physical/demand.ts";
import { type Doubt, Lowering } from "../physical/lowering.ts";
import type { DeferredNode, Inspector, QueryNode } from "../logical/query-node.ts";
import { type OpenSource, OpenSources } from "../plan/open-sources.ts";
import { optimize } from "../optimizer/optimize.ts";
import { preorder } from "../logical/recursion.ts";
import { childrenOf, type Relation } from "../plan/relations.ts";
import type { SourceHistories } from "../logical/source-history.ts";
import { explainingCasts, explainTypeError } from "../plan/why-text.ts";

export interface PhysicalPlan extends Pick<Lowering, "estimatedBytes" | "certainBytes" | "inputBytes"> {
  readonly root: Operator;
  readonly doubts: readonly Doubt[];
}

/** Thrown when a query cannot be planned, or refused, until some inferred columns have been confirmed. */
export class Undecided {
  readonly plan: Omit<PhysicalPlan, "root">;

  constructor({ estimatedBytes, certainBytes, inputBytes, doubts }: Lowering) {
    this.plan = { estimatedBytes, certainBytes, inputBytes, doubts };
  }
}

async function requireConfirmed(
  scans: readonly Relation[],
  readWhole: readonly OpenSource[] = [],
): Promise<void> {
  const lowering = new Lowering(new Set(readWhole));
  for (const scan of scans) await lowering.lower(scan, { ...OF_WHOLE_INPUT, allowCodes: false });
  if (lowering.doubts.length > 0) throw new Undecided(lowering);
}

function scanOfReadable(source: OpenSource): Relation {
  const scan = bindScan(source);
  return { ...scan, columns: scan.columns.filter((column: Column) => !column.unreadable) };
}

async function requireAllColumns(inputs: readonly Bound[]): Promise<void> {
  const sources = inputs
    .flatMap(({ openEnded }) => openEnded)
    .filter(({ opened }) => opened.mayHaveMoreColumns);
  await requireConfirmed(sources.map(scanOfReadable), sources);
}

/** An error stands only once the columns that led to it are known for sure. */
async function unlessInDoubt<Result>(binder: Binder, binding: Promise<Result>): Promise<Result> {
  try {
    return await binding;
  } catch (error) {
    if (!(error instanceof SpillwayError) || error.code !== "INVALID_QUERY") throw error;
    const { inputs, reliance } = binder;
    if (reliance.lacksName) {
      await requireAllColumns(inputs);
      throw error;
    }
    const relations = inputs.map(({ relation }) => relation);
    await requireConfirmed(relations.flatMap((relation) => scansBehind(relation, reliance.suspects)));
    throw await explainTypeError(error, relations, reliance.suspects);
  }
}

/** Plans one attempt at a query: binds it, optimizes it and lowers it to operators. Its methods may throw `Undecided`. */
export class Planner implements Attempt, Inspector {
  readonly sources: OpenSources;
  readonly pace = new Pace();
  readonly #known = new Map<QueryNode, Bound>();
  /** A node that is being expanded has nothing yet. */
  readonly #expanded = new Map<DeferredNode, QueryNode | undefined>();

  constructor(scope: TaskScope, histories: SourceHistories) {
    this.sources = new OpenSources(scope, histories);
  }

  async expand(node: DeferredNode): Promise<QueryNode> {
    const known = this.#expanded.get(node);
    if (known) return known;
    if (this.#expanded.has(node))
      throw new SpillwayError("INVALID_QUERY", "A registered table is made of itself.");
    this.#expanded.set(node, undefined);
    const expansion = await node.expand(this);
    this.#expanded.set(node, expansion);
    return expansion;
  }

  async columnsOf(node: QueryNode): Promise<readonly Member[]> {
    return (await this.#inspect(node)).relation.columns;
  }

  async isOneShot(node: QueryNode): Promise<boolean> {
    const relations = preorder((await this.#inspect(node)).relation, childrenOf);
    return relations.some((relation) => relation.kind === "scan" && relation.source.opener.oneShot);
  }

  async confirmColumns(nodes: readonly QueryNode[]): Promise<void> {
    const bound: Bound[] = [];
    for (const node of nodes) bound.push(await this.#inspect(node));
    await requireAllColumns(bound);
  }

  /** Binds each node once, so a compiler can ask at every step of building a plan. */
  #inspect(node: QueryNode): Promise<Bound> {
    const binder = new Binder(this, this.#known);
    return unlessInDoubt(binder, binder.inspect(node));
  }

  /** Reads no row. */
  async estimate(node: QueryNode): Promise<Estimate> {
    const binder = new Binder(this);
    const relation = await unlessInDoubt(binder, binder.bindResult(node));
    return (
      await new Lowering(new Set(), this.pace).lower(optimize(relation), { ...OF_RESULT, mayStopEarly: true })
    ).estimate;
  }

  async plan(node: QueryNode): Promise<PhysicalPlan> {
    const binder = new Binder(this);
    const relation = await unlessInDoubt(binder, binder.bindResult(node));
    await requireConfirmed(scansBehind(relation, binder.reliance.assumed));
    const lowering = new Lowering(binder.readWhole, this.pace);
    const optimized = optimize(relation);
    const { operator, estimate } = await lowering.lower(optimized, OF_RESULT);
    await this.pace.giveTurnIfOwed();
    const { estimatedBytes, certainBytes, inputBytes, doubts } = lowering;
    const sizes = { estimatedBytes: Math.max(estimatedBytes, estimate.bytes), certainBytes, inputBytes };
    return { root: explainingCasts(operator, optimized), ...sizes, doubts };
  }
}
