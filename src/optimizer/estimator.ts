// Guesses the sizes of relations from what sources can tell without reading a row, such as the ranges and dictionary
// sizes in Parquet's footers. A wrong guess costs time, and never memory: every operator spills what does not fit.

import { fixedRowBytes } from "../../columns/batch.ts";
import { type DataType, storageOf } from "../../columns/types.ts";
import { conjunctsOf } from "../../functions/branching.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  inputsOf,
  operationOf,
  referenceTo,
  sizeOf,
} from "../../functions/expression.ts";
import type { SetOfValues } from "../../functions/scalar/comparisons.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import { total } from "../../memory/sizes.ts";
import type { ScanOperator as SourceScan, Spread } from "../../operators/scan/source.ts";
import {
  type Join,
  onlyTestsRight,
  type Relation,
  type Scan,
  type Side,
  type Subplan,
} from "../logical/relation.ts";
import { childrenOf, columnsMadeBy, columnsOf } from "../logical/walk.ts";
import { comparisonAcross, comparisonIn } from "./comparisons.ts";

/** Stands for the rows of a source that does not know them. It is larger than any that does. */
export const UNKNOWN_ROWS = 1e12;

/** Of a list. */
const GUESSED_ITEMS = 4;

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
export type EqualValues = Readonly<Record<Side, Expression>>;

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
    keys: readonly EqualValues[],
    others: readonly Expression[],
  ): number {
    const tableRows = (side: Side): number => Math.max(1, ...keys.map((key) => this.#tableRowsOf(key[side])));
    const [small, large]: readonly Side[] =
      tableRows("left") < tableRows("right") ? ["left", "right"] : ["right", "left"];
    const product = (distinctIn: (key: EqualValues) => number): number =>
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
    const scale = estimatedBytes === Infinity ? 1 : estimatedBytes / (guessed * tableRows) || 1;
    for (const column of scan.columns) {
      const spread = once(() => spreadOf?.(column.name));
      this.#columns.set(column, { tableRows, bytes: guessedBytes(column) * scale, spread });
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
    const keys: EqualValues[] = join.keys.map(({ left, right }) => ({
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

// Selectivity: the share of the rows that meets some conditions. Values are taken to be spread evenly.

interface Facts {
  spreadOf(column: Column): Spread | undefined;
  distinctIn(value: Expression): number;
}

type SpreadOf = Facts["spreadOf"];

/** For a column that nothing is known of. */
const GUESSES: Readonly<Record<string, number>> = {
  eq: 0.1,
  isNull: 0.1,
  isIn: 0.2,
  like: 0.15,
  hasParts: 0.15,
  contains: 0.15,
  startsWith: 0.15,
  endsWith: 0.15,
  ne: 0.9,
  isNotNull: 0.9,
};
const USUAL_GUESS = 0.4;
/** Many conditions are seldom independent, and a few values often fill most rows. */
const LEAST_SHARE = 0.001;
const MOST_PARTS = 10_000;

/** A column that is compared with a constant, and the part of its range, from 0 to 1, that passes. */
interface PassingRange {
  readonly column: Column;
  readonly from: number;
  readonly to: number;
}

/** What a stored 1 is worth. Unset for a type whose stored values are not compared across types. */
function unitOf(type: DataType): number | undefined {
  if (type.kind === "decimal") return 10 ** -type.scale;
  return type.kind === "int" || type.kind === "float" ? 1 : undefined;
}

function columnOf(operand: Expression): Column | undefined {
  if (operand.kind === "column") return operand.column;
  return operationOf(operand) === "widen" ? columnOf(inputsOf(operand)[0]) : undefined;
}

/** The column and the constant of a comparison, the constant as the column would store it. */
function comparedIn(
  condition: Expression,
): { column: Column; value: number; isFlipped: boolean } | undefined {
  const inputs = inputsOf(condition);
  const isFlipped = inputs[0]?.kind === "constant";
  const [operand, constant] = isFlipped ? inputs.toReversed() : inputs;
  const column = constant?.kind === "constant" ? columnOf(operand) : undefined;
  if (column === undefined || constant.kind !== "constant") return undefined;
  const scale =
    operand.kind === "column"
      ? 1
      : (unitOf(constant.type) ?? Number.NaN) / (unitOf(column.type) ?? Number.NaN);
  const isNumeric = typeof constant.value === "bigint" || typeof constant.value === "number";
  return { column, value: isNumeric ? Number(constant.value) * scale : Number.NaN, isFlipped };
}

function passingRangeOf(condition: Expression, spreadOf: SpreadOf): PassingRange | undefined {
  const operation = operationOf(condition) ?? "";
  const compared = ["lt", "le", "gt", "ge"].includes(operation) ? comparedIn(condition) : undefined;
  const range = compared && spreadOf(compared.column)?.range;
  if (!compared || !range) return undefined;
  const { column, value, isFlipped } = compared;
  const keepsLower = operation.startsWith("l") !== isFlipped;
  const step = column.type.kind === "float" ? 0 : 1;
  const edge = value + (keepsLower === operation.endsWith("e") ? step : 0);
  const cut = Math.min(Math.max((edge - range[0]) / (range[1] + step - range[0]), 0), 1);
  if (Number.isNaN(cut)) return undefined;
  return keepsLower ? { column, from: 0, to: cut } : { column, from: cut, to: 1 };
}

function distinctIn(column: Column | undefined, spreadOf: SpreadOf): number | undefined {
  const { distinct, range } = (column && spreadOf(column)) ?? {};
  // A date or a decimal may use few of the values in its range.
  return distinct ?? (range && column?.type.kind === "int" ? range[1] - range[0] + 1 : undefined);
}

function shareOf(condition: Expression, facts: Facts): number {
  const operation = operationOf(condition) ?? "";
  const inputs = inputsOf(condition);
  if (sizeOf(condition) > MOST_PARTS) return USUAL_GUESS;
  if (operation === "not") return 1 - shareOfAll(inputs, facts);
  if (operation === "or")
    return 1 - inputs.reduce((rest, input) => rest * (1 - shareOfAll([input], facts)), 1);
  if (operation === "isIn" && condition.kind === "call") {
    const distinct = distinctIn(columnOf(inputs[0]), facts.spreadOf);
    if (distinct) return Math.min((condition.detail as SetOfValues).count / distinct, 1);
  }
  if (operation === "eq" || operation === "ne") {
    const distinct = distinctIn(comparedIn(condition)?.column, facts.spreadOf);
    if (distinct) return operation === "eq" ? 1 / distinct : 1 - 1 / distinct;
  }
  return GUESSES[operation] ?? USUAL_GUESS;
}

/** Bounds on one column narrow one range of it. All else is taken to be independent. */
function shareOfAll(conditions: readonly Expression[], facts: Facts): number {
  const ranges = new Map<Column, Omit<PassingRange, "column">>();
  let share = 1;
  for (const condition of conditions.flatMap((whole) => conjunctsOf(whole))) {
    const passing = passingRangeOf(condition, facts.spreadOf);
    if (passing) {
      const { from, to } = ranges.get(passing.column) ?? passing;
      ranges.set(passing.column, { from: Math.max(from, passing.from), to: Math.min(to, passing.to) });
    } else share *= shareOf(condition, facts);
  }
  for (const { from, to } of ranges.values()) share *= Math.max(to - from, 0);
  return share;
}

/** For an equality of two columns, which joins the tables that they come from. */
function shareOfKey(condition: Expression, facts: Facts): number | undefined {
  const found = comparisonIn(condition);
  const sides = found?.operator === "eq" ? [found.left, found.right] : [];
  if (sides.length === 0 || sides.some((side) => columnsIn(side).length === 0)) return undefined;
  return 1 / Math.min(...sides.map(facts.distinctIn));
}

function selectivityOf(conditions: readonly Expression[], facts: Facts): number {
  const keyShares = conditions.map((condition) => shareOfKey(condition, facts));
  const others = conditions.filter((_, index) => keyShares[index] === undefined);
  return keyShares.reduce<number>(
    (share, own) => share * (own ?? 1),
    Math.max(shareOfAll(others, facts), LEAST_SHARE),
  );
}
