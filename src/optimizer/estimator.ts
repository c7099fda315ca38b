import { fixedRowBytes } from "../../columns/batch-size.ts";
import { storageOf } from "../../columns/storage.ts";
import { type Column, columnsIn, type Expression, referenceTo } from "../../functions/expression.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { total } from "../../memory/sizes.ts";
import type { Scan as SourceScan } from "../../operators/scan/source.ts";
import type { Spread } from "../../operators/scan/spread.ts";
import type { Join, Relation, Scan, Side, Subplan } from "../logical/relation.ts";
import { onlyTestsRight } from "../logical/relation.ts";
import { childrenOf, columnsMadeBy, columnsOf } from "../logical/walk.ts";
import { comparisonAcross } from "./comparisons.ts";
import { selectivityOf } from "./selectivity.ts";

/** Of a list. */
const GUESSED_ITEMS = 4;
// Guesses the sizes of relations from what sources can tell without reading a row. A wrong guess costs time, and
// never memory: every operator spills what does not fit.

/** Stands for the rows of a source that does not know them. It is larger than any that does. */
export const UNKNOWN_ROWS = 1e12;
const GUESSED_STRING_BYTES = 16;
const GUESSED_ROWS_PER_GROUP = 4;
/** A dictionary is of one row group, so a larger one than this says little of the whole column. */
const MOST_TRUSTED_DICTIONARY = 4096;
/** A test is there because it drops some rows, and seldom drops them all. */
const SHARE_OF_TESTED = { least: 0.001, most: 0.9, leastUnmatched: 0.5 };

/** What a source's scan says of itself. */
export interface ScanFacts extends Pick<SourceScan, "estimatedRows" | "estimatedBytes" | "spreadOf"> {
  /** Those that its bytes are of. */
  readonly columns: readonly Column[];
}

interface ColumnFacts {
  /** Of the relation that made it, before any condition. */
  readonly tableRows: number;
  readonly bytes: number;
  spread(): Spread | undefined;
}

/** Equal values of the two sides of a join. */
export type Key = Readonly<Record<Side, Expression>>;

function guessedBytes(column: Column): number {
  const storage = storageOf(column);
  return fixedRowBytes([storage]) + (storage === BYTES ? GUESSED_STRING_BYTES : 0);
}

function once<Result>(make: () => Result): () => Result {
  let made: [Result] | undefined;
  return () => {
    made ??= [make()];
    return made[0];
  };
}

export class Estimator {
  readonly #factsOfScan: (scan: Scan) => ScanFacts;
  readonly #shared: ReadonlyMap<number, Subplan>;
  readonly #rows = new Map<Relation, number>();
  readonly #columns = new Map<Column, ColumnFacts>();

  constructor(shared: ReadonlyMap<number, Subplan>, factsOfScan: (scan: Scan) => ScanFacts) {
    this.#shared = shared;
    this.#factsOfScan = factsOfScan;
  }

  rowsOf(root: Relation): number {
    const pending = [root];
    while (pending.length > 0) {
      const relation = pending[pending.length - 1];
      const unknown = this.#rows.has(relation)
        ? []
        : this.#inputsOf(relation).filter((input) => !this.#rows.has(input));
      for (const input of unknown) pending.push(input);
      if (unknown.length > 0) continue;
      if (!this.#rows.has(relation)) this.#estimate(relation);
      pending.pop();
    }
    return this.#rows.get(root) ?? UNKNOWN_ROWS;
  }

  /** Of columns whose relation has been estimated. */
  bytesOf(columns: readonly Column[]): number {
    return Math.max(
      total(columns, (column) => this.#columns.get(column)?.bytes ?? guessedBytes(column)),
      1,
    );
  }

  /** How many values it has in its table. Where nothing says otherwise, it is taken for that table's key. */
  distinctIn(value: Expression): number {
    return this.#knownDistinctIn(value) ?? this.#tableRowsOf(value);
  }

  shareOf(conditions: readonly Expression[]): number {
    return selectivityOf(conditions, {
      spreadOf: (column) => this.#columns.get(column)?.spread(),
      distinctIn: (value) => this.distinctIn(value),
    });
  }

  /** A key is taken to lead from the larger table to the smaller, as a foreign key does. */
  joinRows(
    how: Join["how"],
    rows: Readonly<Record<Side, number>>,
    keys: readonly Key[],
    others: readonly Expression[],
  ): number {
    const tableRows = (side: Side): number => Math.max(1, ...keys.map((key) => this.#tableRowsOf(key[side])));
    const [small, large]: readonly Side[] =
      tableRows("left") < tableRows("right") ? ["left", "right"] : ["right", "left"];
    const product = (distinctIn: (key: Key) => number): number =>
      keys.reduce((values, key) => values * distinctIn(key), 1);
    // Several keys together have no more values than a table has rows.
    const values = Math.min(
      product(({ left, right }) => Math.min(this.distinctIn(left), this.distinctIn(right))),
      tableRows(small),
    );
    const isUnique = keys.length > 0 && product((key) => this.distinctIn(key[small])) >= tableRows(small) / 2;
    const matches = Math.min(
      rows[small] / values,
      isUnique ? Math.max(rows[small] / tableRows(small), 1) : Infinity,
    );
    const share = this.shareOf(others);
    const pairs = rows[large] * matches * share;
    const matched = Math.min(keys.length > 0 ? (rows.right / values) * share : 1, SHARE_OF_TESTED.most);
    switch (how) {
      case "inner":
        return pairs;
      case "semi":
        return rows.left * Math.max(matched, SHARE_OF_TESTED.least);
      case "anti":
        return rows.left * Math.max(1 - matched, SHARE_OF_TESTED.leastUnmatched);
      case "mark":
        return rows.left;
      default:
        return Math.max(pairs, how === "right" ? 0 : rows.left, how === "left" ? 0 : rows.right);
    }
  }

  #tableRowsOf(value: Expression): number {
    return Math.max(
      1,
      ...columnsIn(value).map((column) => this.#columns.get(column)?.tableRows ?? UNKNOWN_ROWS),
    );
  }

  #knownDistinctIn(value: Expression): number | undefined {
    if (value.type.kind === "bool") return 2;
    let values = 1;
    for (const column of columnsIn(value)) {
      const { distinct = Infinity, range } = this.#columns.get(column)?.spread() ?? {};
      // A decimal or a time may use few of the values in its range.
      const isCounted = range !== undefined && (column.type.kind === "int" || column.type.kind === "date");
      const known = Math.min(
        distinct <= MOST_TRUSTED_DICTIONARY ? distinct : Infinity,
        isCounted ? range[1] - range[0] + 1 : Infinity,
      );
      if (known === Infinity) return undefined;
      values *= known;
    }
    return Math.max(Math.min(values, this.#tableRowsOf(value)), 1);
  }

  #inputsOf(relation: Relation): readonly Relation[] {
    const subplan = relation.kind === "reference" && this.#shared.get(relation.subplan);
    return subplan ? [subplan.relation] : childrenOf(relation);
  }

  #estimate(relation: Relation): void {
    const rows = Math.min(
      this.#count(
        relation,
        this.#inputsOf(relation).map((input) => this.#rows.get(input) ?? 0),
      ),
      UNKNOWN_ROWS ** 2,
    );
    this.#rows.set(relation, rows);
    if (relation.kind === "scan") return;
    for (const [place, column] of columnsMadeBy(relation).entries()) {
      const original = this.#originalOf(relation, column, place);
      const facts = original && this.#columns.get(original);
      const isCopy = facts !== undefined && original?.type.kind === column.type.kind;
      const own = { tableRows: rows, bytes: guessedBytes(column), spread: () => undefined };
      if (relation.kind === "union") this.#columns.set(column, { ...(facts ?? own), tableRows: rows });
      else this.#columns.set(column, isCopy ? facts : { ...own, tableRows: facts?.tableRows ?? rows });
    }
  }

  /** The one column that it is made of, and so is taken to be like. */
  #originalOf(relation: Relation, column: Column, place: number): Column | undefined {
    if (relation.kind === "union") return relation.branches[0].columns[place];
    if (relation.kind === "reference")
      return this.#shared.get(relation.subplan)?.outputs.get(relation.columns.get(column) ?? -1);
    const value = relation.kind === "compute" ? relation.computed.get(column) : undefined;
    const read = new Set(value && columnsIn(value));
    return read.size === 1 ? [...read][0] : undefined;
  }

  #count(relation: Relation, inputs: readonly number[]): number {
    const [rows] = inputs;
    switch (relation.kind) {
      case "scan":
        return this.#countScan(relation);
      case "values":
        return relation.rows;
      case "repeat":
        return relation.items ? rows * GUESSED_ITEMS : rows;
      case "unpivot":
        return rows * relation.names.length;
      case "filter":
        return rows * this.shareOf(relation.conditions);
      case "limit":
      case "sort":
        return Math.min(rows, relation.count);
      case "aggregate":
        return relation.keys.length === 0 ? 1 : this.#countGroups(relation.keys, rows);
      case "head":
        return Math.min(rows, this.#countGroups(relation.keys, rows) * relation.count);
      case "union":
        return total(inputs, (branch) => branch);
      case "join":
        return this.#countJoin(relation, { left: rows, right: inputs[1] });
      default:
        return rows;
    }
  }

  #countScan(scan: Scan): number {
    const { estimatedRows, estimatedBytes = Infinity, spreadOf, columns } = this.#factsOfScan(scan);
    const guessed = Math.max(total(columns, guessedBytes), 1);
    const tableRows = Math.min(estimatedRows ?? estimatedBytes / guessed, UNKNOWN_ROWS);
    // A scan knows better than a guess how long its strings are.
    const stretch = estimatedBytes === Infinity ? 1 : estimatedBytes / (guessed * tableRows) || 1;
    for (const column of scan.columns) {
      const spread = once(() => spreadOf?.(column.name));
      this.#columns.set(column, { tableRows, bytes: guessedBytes(column) * stretch, spread });
    }
    return tableRows;
  }

  #countGroups(keys: readonly Column[], rows: number): number {
    const guess = Math.max(rows / GUESSED_ROWS_PER_GROUP, Math.min(rows, 1));
    const values = keys.map(referenceTo).reduce((product, key) => product * this.distinctIn(key), 1);
    // With as many values as rows, it is more likely that the values are not known.
    return values >= rows || keys.length > 1 ? Math.min(values, guess) : values;
  }

  #countJoin(join: Join, rows: Readonly<Record<Side, number>>): number {
    if (join.asOf || (join.range?.onlyLast && !onlyTestsRight(join))) return rows.left;
    const rightColumns = join.conditions.length > 0 ? columnsOf(join.right) : new Set();
    const keys: Key[] = join.keys.map(({ left, right }) => ({
      left: referenceTo(left),
      right: referenceTo(right),
    }));
    const others = join.conditions.filter((condition) => {
      const found = comparisonAcross(condition, (column) => !rightColumns.has(column));
      if (found?.operator === "eq") keys.push(found);
      return found?.operator !== "eq";
    });
    return this.joinRows(join.how, rows, keys, others);
  }
}
