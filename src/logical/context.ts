// Binding: from a tree of `QueryNode`s to a logical plan. A front end opens its sources, resolves names and checks
// types here, and does not optimize.
//
// A pivot with no list of values cannot be bound without them. Binding then throws the plan that finds them, which runs
// as any query does, and starts again with its rows.

import { isDeepStrictEqual } from "node:util";
import { checkOrdered } from "../../columns/keys.ts";
import { type DataType, MAX_COLUMNS, type Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { conjunctsOf } from "../../functions/branching.ts";
import { describe } from "../../functions/describe.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  hasMapping,
  isVolatile,
  newColumn,
  referenceTo,
  type Value,
} from "../../functions/expression.ts";
import { orderKeyOf } from "../../functions/types/order.ts";
import { FunctionInUse } from "../../operators/call-function.ts";
import { usedTwice } from "../../operators/scan/caller/input.ts";
import type { SourceOpener, TableSource } from "../../operators/scan/source.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { Pace } from "../../runtime/waiting.ts";
import type { TypedFunction } from "../options/function-options.ts";
import {
  type LogicalPlan,
  ONE_ROW,
  type OrderKey,
  type Relation,
  SharedRelation,
  type Subplan,
} from "./relation.ts";
import { type OpenSource, Reliance, type SourceHistories, type SourceHistory } from "./source-history.ts";
import { AddedColumns, type ColumnAdder, type NamedColumn, readableColumnsOf, type Table } from "./table.ts";
import { expressionsOf, relationsOf } from "./walk.ts";

/**
 * A query before its sources are open, and so before it has columns or types: its inputs, and how to make its part of
 * the logical plan from theirs. Immutable, so queries share their common part.
 */
export interface QueryNode {
  /** The verb, or what a source is called. */
  readonly label: string;
  readonly inputs: readonly QueryNode[];
  readonly source?: SourceOpener;
  /** Of SQL: all that it was made of. Two nodes with the same would be bound alike. */
  readonly statement?:
    | { readonly text: string; readonly parameters: unknown; readonly tables: object }
    | undefined;
  /** Of SQL: the caller's queries that it would read, known even if it cannot be bound. Never rejects. */
  namedTables?(): Promise<readonly QueryNode[]>;
  /** The tables are its own to change. */
  bind(context: PlanContext, inputs: readonly Table[]): Table | Promise<Table>;
}

export function sourceNode(source: SourceOpener): QueryNode {
  return { label: source.label, inputs: [], source, bind: (context) => context.scan(source) };
}

const MOST_VERBS_NAMED = 4;
const UNNAMED_VERBS = ["select", "withColumns", "drop", "rename"];

/** Names a query in errors, as in "sort of lineitem.parquet". */
export function describeQuery(root: QueryNode): string {
  const verbs: string[] = [];
  let node = root;
  for (; node.inputs.length > 0; node = node.inputs[0])
    if (!UNNAMED_VERBS.includes(node.label) && verbs.length < MOST_VERBS_NAMED) verbs.push(node.label);
  return [...verbs, node.label].join(" of ");
}

/** Whether a limit may spare it most of its input. */
export function mayBePeek(root: QueryNode): boolean {
  let hasLimit = false;
  for (let node = root; node.inputs.length === 1; node = node.inputs[0]) {
    if (["sort", "aggregate", "distinct", "head", "pivot"].includes(node.label)) return false;
    hasLimit ||= node.label === "limit";
  }
  return hasLimit;
}

/** The rows of a first pass, or why they were not kept. */
export type FirstPassResult = readonly (readonly Value[])[] | "too many" | "too long";

/** A type is seldom widened after a pass has read its column, so only an input that keeps changing gets this far. */
const MOST_REPEATS = 16;

/** Thrown when binding cannot go on without the rows of a plan. That is run, and the query is bound again. */
export class FirstPass {
  readonly plan: LogicalPlan;
  readonly names: string[];
  readonly keep: (result: FirstPassResult) => void;

  constructor(plan: LogicalPlan, keep: FirstPass["keep"]) {
    this.plan = plan;
    this.names = [...plan.main.outputs.values()].map(({ name }) => name);
    this.keep = keep;
  }
}

/** Lasts for one run of a query. Each attempt asks for its passes in the same order, so they go by number. */
export class FirstPasses {
  readonly #done: { readonly types: readonly DataType[]; readonly result: FirstPassResult }[] = [];
  #repeats = 0;

  resultOf(number: number, plan: LogicalPlan): FirstPassResult {
    const types = [...plan.main.outputs.values()].map(({ type }) => type);
    const done = this.#done.at(number);
    if (done && isDeepStrictEqual(done.types, types)) return done.result;
    if (done && ++this.#repeats > MOST_REPEATS)
      throw new SpillwayError(
        "INVALID_INPUT",
        "A pivot's column has another type each time that it is read.",
      );
    throw new FirstPass(plan, (result) => this.#done.splice(number, Infinity, { types, result }));
  }
}

/** Verbs, tables and SELECTs. Planning is near linear in these, and a plan of more would run for minutes on no rows. */
const MOST_STEPS = 100_000;
/** Filtering a source again costs less than keeping its rows. */
const MOST_STEPS_RUN_AGAIN = 16;

/** What a binding to just the columns of paths finds. */
interface Sketch {
  /** Of all the filters. */
  readonly conditions: Expression[];
  /** The names of columns whose types did not suit. Their files may have recorded them as text. */
  readonly misfits: Set<string>;
  /** Those of the sketch before. */
  readonly asText: ReadonlySet<string>;
}

function isCheap(root: Relation): boolean {
  let relation = root;
  for (let steps = 0; steps < MOST_STEPS_RUN_AGAIN; steps++) {
    if (relation.kind !== "filter" && relation.kind !== "compute") break;
    if (expressionsOf(relation).some((part) => hasMapping(part) || isVolatile(part))) return false;
    relation = relation.input;
  }
  return relation.kind === "scan";
}

export function madeOfItself(): SpillwayError {
  return new SpillwayError("INVALID_QUERY", "A registered table is made of itself.");
}

/** Asks about a query by a run of its own. The one that asks holds no memory yet, so neither waits for the other. */
export interface Inspector {
  /** @param key is the same on each attempt, so that the query runs once */
  schema(key: object, node: QueryNode): Promise<Schema>;
  explain(key: object, node: QueryNode, analyzes: boolean): Promise<string>;
}

/** What both front ends make a logical plan with, for one attempt at a query. It holds all that is not plain data. */
export class PlanContext {
  readonly sources: OpenSource[] = [];
  readonly functions: FunctionInUse[] = [];
  /** Those of `registerFunction`, by their names in lower case. */
  readonly registered: ReadonlyMap<string, TypedFunction>;
  readonly reliance = new Reliance();
  readonly inspector: Inspector;
  readonly pace: Pace;
  readonly scope: TaskScope;
  /** The plan holds something of this run alone: its time, or what another query or a first pass found. */
  isOfOneRun = false;

  readonly #now: Date;
  readonly #histories: SourceHistories;
  readonly #firstPasses: FirstPasses;
  readonly #sourceUses = new Map<SourceOpener, OpenSource[]>();
  readonly #tables = new Map<TableSource, number>();
  readonly #oneShots = new Set<object>();
  readonly #nodeUses = new Map<QueryNode, number>();
  readonly #subplans = new Map<number, Subplan>();
  /** How each table that may be used again is. One that is being bound has nothing yet. */
  readonly #reuses = new Map<object, (() => Table | Promise<Table>) | undefined>();
  #sketch: Sketch | undefined;
  #root: QueryNode | undefined;
  #steps = 0;
  #passes = 0;

  constructor(
    scope: TaskScope,
    histories: SourceHistories,
    firstPasses: FirstPasses,
    now: Date,
    registered: ReadonlyMap<string, TypedFunction>,
    inspector: Inspector,
  ) {
    this.inspector = inspector;
    this.registered = registered;
    this.#now = now;
    this.#firstPasses = firstPasses;
    this.scope = scope;
    this.#histories = histories;
    this.pace = new Pace(scope.signal);
  }

  readonly now = (): Date => {
    this.isOfOneRun = true;
    return this.#now;
  };

  get oneShots(): object[] {
    return [...this.#oneShots.keys()];
  }

  get hasOneShot(): boolean {
    return this.#oneShots.size > 0;
  }

  /** Resolves names and checks types, and so finds every mistake that shows before a row is read. */
  async plan(root: QueryNode): Promise<{ plan: LogicalPlan; names: string[] }> {
    this.#root = root;
    this.#countUses(root);
    const table = await this.#bind(root);
    this.reliance.wantAllColumns(table.openEnded);
    const outputs = new Map(readableColumnsOf(table).entries());
    const main = { name: root.label, relation: table.relation, outputs };
    return { plan: { main, shared: this.#subplans }, names: [...table.columns.keys()] };
  }

  /** Throws the error, except in a sketch, which goes on without the part that failed. */
  forgive(error: unknown): void {
    const isOfQuery =
      error instanceof FirstPass || (error instanceof SpillwayError && error.code === "INVALID_QUERY");
    if (!this.#sketch || !isOfQuery) throw error;
    const { suspects } = this.reliance;
    if (suspects.every(({ type }) => type.kind !== "null"))
      for (const { name } of suspects) this.#sketch.misfits.add(name);
  }

  /** As `forgive`, with a column that stands for a value which could not be bound. */
  unknownColumn(error: unknown): Column {
    this.forgive(error);
    return newColumn("unknown", { kind: "null" });
  }

  noteFilter(condition: Expression): void {
    for (const part of this.#sketch ? conjunctsOf(condition) : []) this.#sketch?.conditions.push(part);
  }

  /**
   * A query is bound to the columns of its files, and only its plan shows which files it needs. So it is first bound to just
   * the columns that paths give, for a guess at those files, which the planner checks.
   */
  async #guessFiles(root: QueryNode, asText: ReadonlySet<string> = new Set()): Promise<void> {
    const sketch = new PlanContext(
      this.scope,
      this.#histories,
      new FirstPasses(),
      this.#now,
      this.registered,
      this.inspector,
    );
    const [conditions, misfits] = [[] as Expression[], new Set<string>()];
    sketch.#sketch = { conditions, misfits, asText };
    sketch.#countUses(root);
    await sketch.#bind(root);
    if (asText.size === 0 && misfits.size > 0) return this.#guessFiles(root, misfits);
    for (const source of sketch.sources)
      await source.history.listing?.choice?.guess(sketch.reliance.filterOn(source, conditions), this.pace);
    this.#histories.areGuessed = true;
  }

  async #open(opener: SourceOpener, history: SourceHistory): Promise<TableSource> {
    history.listing ??= await opener.list?.(this.scope);
    const { listing } = history;
    if (this.#sketch) {
      const scan = (): never => {
        throw new SpillwayError("INVALID_QUERY", "A sketch reads no rows.");
      };
      return { columns: listing?.choice?.pathColumns(this.#sketch.asText) ?? [], scan };
    }
    if (listing?.choice && this.#root && !this.#histories.areGuessed) await this.#guessFiles(this.#root);
    return (listing ?? opener).open(this.scope, history.memo).catch((error: unknown) => {
      // An option may name a column that only other files have.
      if (!(error instanceof SpillwayError && error.code === "INVALID_QUERY" && listing?.choice?.takeAll()))
        throw error;
      history.forget();
      return listing.open(this.scope, history.memo);
    });
  }

  /** Comes before each verb, table and SELECT. Going on from a fresh stack lets a plan be as deep as it likes. */
  async step(): Promise<void> {
    if (++this.#steps > MOST_STEPS) {
      const problem = `The query has more than ${MOST_STEPS} verbs, tables and subqueries.`;
      throw new SpillwayError("INVALID_QUERY", `${problem} Write a part of it to a file first.`);
    }
    await this.pace.giveTurnIfOwed();
  }

  /** @param ingredients what its type comes from */
  column(name: string, type: DataType, ingredients: readonly Expression[]): Column {
    const column = newColumn(name, type);
    this.reliance.noteOrigin(column, ingredients);
    return column;
  }

  /** A call of the caller's function. One that reads no column is there for its varying, and is the same as no other. */
  mapping(given: TypedFunction, inputs: readonly Expression[]): Expression {
    const { functions } = this;
    let index = functions.findIndex((known) => known.given === given);
    if (index < 0 || inputs.every((input) => columnsIn(input).length === 0))
      index = functions.push(functions[index] ?? new FunctionInUse(given)) - 1;
    return { kind: "map", name: given.name, type: given.type, inputs, function: index };
  }

  addedColumns(): AddedColumns {
    return new AddedColumns((name, expression) => this.column(name, expression.type, [expression]));
  }

  /** What a first pass finds in these columns. Throws a `FirstPass` until that has been run. */
  firstPass(name: string, relation: Relation, columns: readonly Column[]): FirstPassResult | "one-shot" {
    this.isOfOneRun = true;
    const plan = { main: { name, relation, outputs: new Map(columns.entries()) }, shared: this.#subplans };
    const usesUp = relationsOf(plan).some(
      (part) => part.kind === "scan" && this.sources[part.source].opener.oneShot,
    );
    return usesUp ? "one-shot" : this.#firstPasses.resultOf(this.#passes++, plan);
  }

  /** Lets workers start for a table that is likely to be read. */
  expect({ source }: QueryNode): void {
    void source?.tellSize?.(this.scope);
  }

  /** Each use of a source opens it anew, but for one with a version, whose uses have nothing of their own to learn. */
  async #use(opener: SourceOpener): Promise<OpenSource> {
    const earlier = this.#sourceUses.get(opener) ?? [];
    if (earlier[0]?.opened.version) return { ...earlier[0] };
    const history = this.#histories.of(opener, earlier.length);
    const source = { opener, history, opened: await this.#open(opener, history) };
    this.#sourceUses.set(opener, earlier);
    earlier.push(source);
    return source;
  }

  /** Comes before binding, which finds any other source as if it had never been opened, and says what is wrong with it. */
  async openVersioned(opener: SourceOpener): Promise<OpenSource | undefined> {
    const source = await this.#use(opener).catch(() => undefined);
    if (source?.opened.version) return source;
    this.#sourceUses.delete(opener);
    this.#histories.drop(opener);
    return undefined;
  }

  async scan(opener: SourceOpener): Promise<Table> {
    if (opener.oneShot && this.#oneShots.has(opener.oneShot)) throw usedTwice();
    if (opener.oneShot) this.#oneShots.add(opener.oneShot);
    const source = await this.#use(opener);

    const named = new Map<string, NamedColumn>();
    for (const found of source.opened.columns) {
      const { name } = found;
      const column = newColumn(name, "type" in found ? found.type : { kind: "null" });
      const reason = named.has(name)
        ? "more than one column has that name"
        : "unsupported" in found && found.unsupported;
      const unreadable = reason
        ? `Cannot read column "${name}" of ${opener.label}: ${reason}. Leave it out of what you select.`
        : undefined;
      named.set(name, { column, unreadable });
      if (!unreadable) this.reliance.noteOrigin(column, source);
    }
    const columns = [...named.values()].flatMap(({ column, unreadable }) => (unreadable ? [] : column));
    const index = this.sources.push(source) - 1;
    const table = this.#tables.get(source.opened) ?? index;
    this.#tables.set(source.opened, table);
    const relation = {
      kind: "scan",
      source: index,
      table,
      columns,
      rowLimit: Infinity,
    } as const;
    return { relation, columns: named, openEnded: [source] };
  }

  /** A query that a statement names, and so may name again. */
  table(node: QueryNode): Promise<Table> {
    if (!this.#nodeUses.has(node)) this.#countUses(node);
    return this.#bindReused(node);
  }

  /**
   * A table that may be used again under this key. It then runs once, unless `runsAgain` says of its first use that
   * each is to be bound for itself. The optimizer puts one that turns out to have one use back in its place.
   */
  async reusable(
    key: object,
    name: string,
    bind: () => Promise<Table>,
    runsAgain: (table: Table) => boolean,
  ): Promise<Table> {
    const again = this.#reuses.get(key);
    if (again) return again();
    if (this.#reuses.has(key)) throw madeOfItself();
    this.#reuses.set(key, undefined);
    const table = await bind();
    if (runsAgain(table)) {
      this.#reuses.set(key, bind);
      return table;
    }
    const readable = [...table.columns.values()].flatMap(({ column, unreadable }) =>
      unreadable ? [] : column,
    );
    const shared = new SharedRelation(this.#subplans, name, table.relation, new Set(readable));
    const use = (): Table => {
      const { relation, copyOf } = shared.copy();
      for (const column of readable) this.reliance.noteOrigin(copyOf(column), [referenceTo(column)]);
      const copies = [...table.columns].map(
        ([name, named]) => [name, { ...named, column: copyOf(named.column) }] as const,
      );
      return { relation, columns: new Map(copies), openEnded: table.openEnded };
    };
    this.#reuses.set(key, use);
    return use();
  }

  #countUses(root: QueryNode): void {
    const pending = [root];
    for (let node = pending.pop(); node; node = pending.pop()) {
      const uses = this.#nodeUses.get(node) ?? 0;
      this.#nodeUses.set(node, uses + 1);
      if (uses === 0) for (const input of node.inputs) pending.push(input);
    }
  }

  /** A one-shot source is kept for a second use only where WITH asks for that. */
  #bindReused(node: QueryNode): Promise<Table> {
    const oneShots = this.#oneShots.size;
    const runsAgain = ({ relation }: Table): boolean => isCheap(relation) || this.#oneShots.size > oneShots;
    return this.reusable(node, node.label, () => this.#bind(node), runsAgain);
  }

  async #bind(node: QueryNode): Promise<Table> {
    await this.step();
    const inputs: Table[] = [];
    for (const input of node.inputs)
      inputs.push(await (this.#nodeUses.get(input) === 1 ? this.#bind(input) : this.#bindReused(input)));
    await this.pace.giveTurnIfOwed();
    let table: Table;
    try {
      table = await node.bind(this, inputs);
    } catch (error) {
      this.forgive(error);
      return inputs.at(0) ?? { relation: ONE_ROW, columns: new Map(), openEnded: [] };
    }
    if (table.columns.size <= MAX_COLUMNS) return table;
    throw new SpillwayError("INVALID_QUERY", `${node.label} would have more than ${MAX_COLUMNS} columns.`);
  }
}

export interface Ordering extends Omit<OrderKey, "column"> {
  readonly value: Expression;
}

/** Fails for a value that has no order. `what` names the verb or the clause. */
export function orderKey(
  { reliance }: PlanContext,
  added: ColumnAdder,
  what: string,
  { value, ...direction }: Ordering,
): OrderKey {
  return reliance.check([value], () => {
    const key = orderKeyOf(value);
    checkOrdered(what, { name: describe(value), type: key.type });
    return { column: added.columnFor(key), ...direction };
  });
}
