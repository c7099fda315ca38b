import type { Operator } from "../../../operators/operator.ts";
import type { Scan } from "../../../operators/scan/source.ts";
import { Pace } from "../../../runtime/turns.ts";
import { estimate, estimateScan } from "../estimate.ts";
import type { OpenSource } from "../open-sources.ts";
import { childrenOf, type Limit, type Relation, type ScanRelation } from "../relations.ts";
import type { SourceHistory, SourcePart } from "../source-history.ts";
import { type Demand, demandOn } from "./demand.ts";
import { type Lowered, operatorOf } from "./operators.ts";

const GUESSED_ROW_BYTES = 256;

/** A scan whose columns were inferred from a sample, and have not been confirmed. */
export interface Doubt {
  readonly reaches: Demand["reaches"];
  /** Running either to its end settles it. The trial stops with the limit above the scan, if there is one. */
  readonly scan: Operator;
  readonly trial: Operator;
  isSettled(): boolean;
}

interface TentativeScan {
  readonly scan: Scan;
  readonly history: SourceHistory;
  readonly part: SourcePart;
  readonly demand: Demand;
}

/** Finds how many rows of the scan the limit above it takes. Only those are then confirmed, and read again. */
function peekTrial(limit: Operator, { history, part }: TentativeScan): Operator {
  return {
    ...limit,
    async *run(context, inputs) {
      yield* limit.run(context, inputs);
      history.confirmRowsSoFar(part);
    },
  };
}

function describeScan({ detail, schema, rowGroups }: Scan, rowLimit: number): string {
  return [
    detail,
    schema.length > 0 ? `columns ${schema.map(({ name }) => name).join(", ")}` : "no columns",
    ...(rowLimit < Infinity ? [`first ${rowLimit} rows`] : []),
    ...(rowGroups?.skipped ? [`skips ${rowGroups.skipped} of ${rowGroups.all} row groups`] : []),
  ].join("; ");
}

/** Turns relations into operators. */
export class Lowering {
  /** What the scans will give; `Infinity` where that is not known. */
  estimatedBytes = 0;
  /** The part of that which is known, and which no limit can spare them. */
  certainBytes = 0;
  /** A looser guess that counts limits too, and only says how soon the query should get its turn. */
  inputBytes = 0;
  readonly #readWhole: ReadonlySet<OpenSource>;
  readonly #pace: Pace;
  readonly #tentative: TentativeScan[] = [];
  readonly #limits = new Map<Limit | undefined, Operator>();

  constructor(readWhole: ReadonlySet<OpenSource>, pace: Pace = new Pace()) {
    this.#readWhole = readWhole;
    this.#pace = pace;
  }

  get doubts(): Doubt[] {
    return this.#tentative.map((tentative) => {
      const { scan, history, part, demand } = tentative;
      const limit = part.rowLimit === Infinity ? this.#limits.get(demand.limit) : undefined;
      return {
        reaches: demand.reaches,
        scan,
        trial: limit ? peekTrial(limit, tentative) : scan,
        isSettled: () => history.isConfirmed(part),
      };
    });
  }

  async lower(relation: Relation, demand: Demand): Promise<Lowered> {
    // Going on from a fresh stack also lets a plan be as deep as it likes.
    await this.#pace.giveTurnIfOwed();
    if (relation.kind === "scan") return this.#scan(relation, demand);
    // One operator does the work of a projection and of the filter below it.
    const first = relation.kind === "project" && relation.input.kind === "filter" ? relation.input : relation;
    const inputs: Lowered[] = [];
    for (const [index, input] of childrenOf(first).entries())
      inputs.push(await this.lower(input, demandOn(first, index, demand)));

    const operator = operatorOf(relation, inputs, demand.allowCodes);
    if (relation.kind === "limit") this.#limits.set(relation, operator);
    const size = estimate(
      first,
      inputs.map((input) => input.estimate),
    );
    return { operator, estimate: first === relation ? size : estimate(relation, [size]) };
  }

  async #scan(relation: ScanRelation, demand: Demand): Promise<Lowered> {
    const { opened, history } = relation.source;
    const { allowCodes, conditions } = demand;
    const indexes = new Map(opened.columns.map(({ name }, index) => [name, index]));
    const names = relation.columns.map(({ name }) => name);
    const rowLimit = Math.min(relation.rowLimit, demand.limit ? history.rowsNeeded : Infinity);
    const part = { names: new Set(names), rowLimit, wantsAllColumns: this.#readWhole.has(relation.source) };
    const columns = names.flatMap((name) => indexes.get(name) ?? []);
    const plain = await opened.scan({
      columns,
      allowCodes,
      conditions,
      rowLimit,
      wantsAllColumns: part.wantsAllColumns,
    });
    this.estimatedBytes += plain.estimatedBytes ?? Infinity;
    const wholeBytes = plain.estimatedBytes ?? opened.wholeBytes ?? Infinity;
    this.inputBytes += Math.min(wholeBytes, rowLimit * GUESSED_ROW_BYTES);
    if (!demand.mayStopEarly) this.certainBytes += plain.estimatedBytes ?? 0;

    const isInDoubt = plain.isTentative && rowLimit > 0 && !history.isConfirmed(part);
    const scan = {
      ...(isInDoubt ? history.watch(plain, part) : plain),
      detail: describeScan(plain, rowLimit),
    };
    if (isInDoubt) this.#tentative.push({ scan, history, part, demand });
    return { operator: scan, estimate: estimateScan(relation, scan) };
  }
}
