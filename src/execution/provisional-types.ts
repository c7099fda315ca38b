// A source that infers its types from a sample gives provisional ones: a later row may need others. They are
// confirmed once a scan has read every row that the query wants.
//
// Mostly the query simply runs on them. A scan that meets a contradiction infers on to the end, leaves the result in
// its source's memo and throws `ReadAgain`, and the query is planned anew. A pass that only reads the rows confirms
// the types beforehand where that would not do:
// - The query could not start again: its rows stream out or feed a `map`, or it reads a one-shot source.
// - The types alone decide something: a schema that is asked for, a type error, an expression on a column of nulls.
// - An attempt has failed in a way that other types might have avoided.
//
// Under a filter and a limit, that pass ends when the limit is met. A one-shot source can have no such pass, so a
// column that is null or absent in a sample is never folded to a constant: its scan must get to the value that
// contradicts the sample.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Operator } from "../../operators/operator.ts";
import {
  inOrderStep,
  ReadAgain,
  type ScanOperator,
  type SourceMemo,
  withStep,
} from "../../operators/scan/source.ts";
import { unionOperator } from "../../operators/union.ts";
import type { TaskHandle } from "../../runtime/pipeline.ts";
import type { PlanContext } from "../logical/context.ts";
import type { Limit } from "../logical/relation.ts";
import type { OpenSource, SourceColumns } from "../logical/source-history.ts";
import { type Demand, OF_WHOLE_INPUT } from "../physical/demand.ts";
import type { PhysicalPlan } from "../physical/lowering.ts";
import { Scans, type ScanWatcher, type SourcePart } from "../physical/scans.ts";

/** What a run is for: a query's plan, its schema, a stream of its rows, or a result that is shown only when whole. */
export type Purpose = "plan" | "schema" | "stream" | "whole";

/** What has been confirmed of one use of a source. */
interface Confirmed {
  readonly parts: SourcePart[];
  /** The first rows, where those proved to be enough for the limit above their filter. */
  rowsNeeded: number;
}

/** What the attempts of one run have found out. */
export class TypeHistory {
  /** A source that turns to other files gets a new memo, and so starts with nothing confirmed. */
  readonly byMemo = new Map<SourceMemo, Confirmed>();
  /** An attempt failed in a way that other types might have avoided. */
  isSuspected = false;

  of({ history: { memo } }: OpenSource): Confirmed {
    const confirmed = this.byMemo.get(memo) ?? { parts: [], rowsNeeded: Infinity };
    this.byMemo.set(memo, confirmed);
    return confirmed;
  }
}

function covers({ parts }: Confirmed, { names, rowLimit, wantsAllColumns }: SourcePart): boolean {
  return parts.some(
    (known) =>
      known.rowLimit >= rowLimit &&
      (known.wantsAllColumns || !wantsAllColumns) &&
      [...names].every((name) => known.names.has(name)),
  );
}

/** Counts each batch before it goes on, and only after all those before it, however far tasks have read ahead. */
function countedInOrder(scan: ScanOperator, count: (rows: number) => void): ScanOperator {
  async function answer(rows: number, task: TaskHandle): Promise<void> {
    await task.blockUntil(() => task.isFirst);
    count(rows);
  }
  return withStep(scan, {
    workBytes: () => 0,
    open: () => ({ code: inOrderStep, isUnrepeatable: true, spec: () => undefined, answer }),
  });
}

interface ProvisionalScan {
  readonly demand: Demand;
  readonly part: SourcePart;
  /** Confirms the part once it has seen all of that. */
  readonly operator: ScanOperator;
  isConfirmed(): boolean;
  /** Runs the limit above the scan. Only the rows that this takes are then confirmed, and read again. */
  upTo(limit: Operator): Operator;
}

function provisionalScan(
  types: TypeHistory,
  source: OpenSource,
  scan: ScanOperator,
  part: SourcePart,
  demand: Demand,
): ProvisionalScan {
  const { history } = source;
  const confirmed = types.of(source);
  const before = { learned: history.memo.learned, parts: confirmed.parts.length };
  let [rows, isCounted, isWhole] = [0, false, false];
  const counted = countedInOrder(scan, (more) => {
    rows += more;
  });
  history.memo.isConfirmed = false;
  return {
    demand,
    part,
    operator: {
      ...counted,
      async produce(...run) {
        try {
          await (isCounted ? counted : scan).produce(...run);
          isWhole = true;
        } finally {
          if (isWhole || history.memo.isConfirmed) confirmed.parts.push(part);
        }
      },
    },
    isConfirmed: () => covers(confirmed, part),
    upTo: (limit) => ({
      ...limit,
      async *run(context, inputs) {
        isCounted = true;
        yield* limit.run?.(context, inputs) ?? [];
        if (isWhole) return;
        // What the scan found beyond those rows, in reading ahead, must change no type.
        history.memo = { learned: before.learned };
        types.byMemo.set(history.memo, confirmed);
        confirmed.rowsNeeded = rows;
        confirmed.parts.splice(before.parts, Infinity, { ...part, rowLimit: rows });
      },
    }),
  };
}

/** The provisional types of one attempt at a query. Each `passFor…` gives the plan that must run first, if one must. */
export class ProvisionalTypes implements ScanWatcher {
  readonly #history: TypeHistory;
  readonly #context: PlanContext;
  readonly #purpose: Purpose;
  readonly #scans: ProvisionalScan[] = [];
  readonly #limits = new Map<Limit | undefined, Operator>();
  #isPlanned = false;

  constructor(history: TypeHistory, context: PlanContext, purpose: Purpose) {
    this.#history = history;
    this.#context = context;
    this.#purpose = purpose;
  }

  rowsNeeded(source: OpenSource): number {
    return this.#history.of(source).rowsNeeded;
  }

  watch(source: OpenSource, scan: ScanOperator, part: SourcePart, demand: Demand): ScanOperator {
    if (!scan.isProvisional || part.rowLimit === 0 || covers(this.#history.of(source), part)) return scan;
    const provisional = provisionalScan(this.#history, source, scan, part, demand);
    this.#scans.push(provisional);
    return provisional.operator;
  }

  noteLimit(limit: Limit, operator: Operator): void {
    this.#limits.set(limit, operator);
  }

  /** An error in binding stands only once the columns that led to it, or the lack of one, are confirmed. */
  async passForError(): Promise<PhysicalPlan | undefined> {
    const { reliance } = this.#context;
    const lacking = [...new Set(reliance.lacking)].filter(({ opened }) => opened.mayHaveMoreColumns);
    const whole = lacking.map((source) => ({
      source,
      columns: source.opened.columns.filter((column) => "type" in column),
    }));
    return (
      (await this.#passOver(whole, lacking)) ??
      this.#passOver(reliance.sourcesOf([...reliance.suspects, ...reliance.assumed]))
    );
  }

  /** For the columns whose types alone gave an answer in binding. */
  passForBinding(): Promise<PhysicalPlan | undefined> {
    const { reliance } = this.#context;
    return this.#passOver(reliance.sourcesOf(reliance.assumed));
  }

  /** @param isForBinding the plan's rows go to the binder, as a pivot's values do, whatever the run is for */
  passForPlan(plan: PhysicalPlan, isForBinding: boolean): PhysicalPlan | undefined {
    const purpose = isForBinding ? "whole" : this.#purpose;
    const needsAll = this.#history.isSuspected || purpose === "schema" || this.#context.hasOneShot;
    const isDue = ({ demand: { reaches } }: ProvisionalScan): boolean =>
      needsAll || reaches === "function" || (reaches === "result" && purpose === "stream");
    const due = purpose === "plan" ? [] : this.#scans.filter(isDue);
    this.#isPlanned = true;
    return due.length > 0 ? { ...plan, root: this.#confirming(due) } : undefined;
  }

  /** Whether another attempt may fare better than this one, which has failed. */
  learnFrom(error: unknown): boolean {
    const history = this.#history;
    const scans = this.#isPlanned ? this.#scans : [];
    // With other types, a filter may need other rows.
    for (const confirmed of history.byMemo.values()) confirmed.rowsNeeded = Infinity;
    if (error instanceof ReadAgain) return scans.length > 0;
    if (history.isSuspected) return false;
    const mayComeOfTypes =
      error instanceof SpillwayError && (error.code === "OVERFLOW" || error.code === "INVALID_QUERY");
    history.isSuspected = mayComeOfTypes && scans.some((scan) => !scan.isConfirmed());
    return history.isSuspected;
  }

  async #passOver(
    parts: readonly SourceColumns[],
    readWhole: readonly OpenSource[] = [],
  ): Promise<PhysicalPlan | undefined> {
    const scans = new Scans(new Set(readWhole), this);
    for (const { source, columns } of parts)
      await scans.add(source, columns, { ...OF_WHOLE_INPUT, allowCodes: false });
    if (this.#scans.length === 0) return undefined;
    this.#isPlanned = true;
    return { ...scans.sizes, root: this.#confirming(this.#scans) };
  }

  #confirming(scans: readonly ProvisionalScan[]): Operator {
    const readers = scans.map(({ demand, part, operator, upTo }) => {
      const limit =
        part.rowLimit === Infinity && !this.#history.isSuspected && this.#limits.get(demand.limit);
      return limit ? upTo(limit) : operator;
    });
    return unionOperator(readers, []);
  }
}
