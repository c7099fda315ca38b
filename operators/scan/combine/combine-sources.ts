// Reads several sources that declare their types as one table, with columns matched by name and widened to a common
// type.
//
// One is open at a time, so there is a pass over them for the columns, one for estimates and one for the rows. A column
// keeps its dictionary codes if all the sources' dictionaries together are small.

import { isDeepStrictEqual } from "node:util";
import { matchInAnyCase, unmatched } from "../../../columns/column-names.ts";
import { commonType, conversionBetween } from "../../../columns/conversions.ts";
import { DICTIONARY_LIMITS, Dictionary } from "../../../columns/dictionary.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import { timestampUnitsIn } from "../../../columns/type-tree.ts";
import { type DataType, type Field, type Schema, storageOf, storagesOf } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { columnsIn, type Expression, referenceTo, rewrite } from "../../../functions/expression.ts";
import { planReshape } from "../../../functions/types/nested-types.ts";
import type { LazyList } from "../../../io/compact-lists.ts";
import { blockSize, KiB, pieceSize, total } from "../../../memory/sizes.ts";
import { counted } from "../../../runtime/pipeline.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { Produce } from "../../operator.ts";
import {
  combineSpreads,
  type GivenTypes,
  type InputFiles,
  labelOf,
  readableFields,
  type ScanOperator,
  type ScanRequest,
  type SourceColumn,
  type SourceMemo,
  type SourceOpener,
  type Spread,
  type TableSource,
  withStep,
} from "../source.ts";
import {
  type ConformedColumn,
  type ConformSpec,
  conformStep,
  type FailedConversion,
  RESHAPE_STATE_BYTES,
} from "./conform-step.ts";

interface Combined {
  /** As the first source to have it spells it. */
  readonly name: string;
  readonly spellings: Set<string>;
  /** The common type of the sources so far, up to a clash. */
  type: DataType;
  /** Why it has no common type, which a given type mends. */
  clash?: string;
  unsupported?: string;
}

function settle({ name, type, clash, unsupported }: Combined, given: DataType | undefined): SourceColumn {
  const problem = unsupported ?? (given ? undefined : clash);
  if (problem !== undefined) return { name, unsupported: problem };
  // What `schema()` shows has no unit, so a type that was copied from there leaves the unit alone.
  const isAsShown = given && !clash && exactTypeName(given) === typeName(type);
  return { name, type: isAsShown ? type : (given ?? type) };
}

/** The columns of several sources, matched by name in any case, in the order that they first appear. */
class CombinedColumns {
  /** Some source's timestamps would have to become nanoseconds, which may not reach as far. */
  mayOverflowNanoseconds = false;
  readonly #columns: Combined[] = [];

  add(label: string, columns: readonly SourceColumn[]): void {
    const places = matchInAnyCase(this.#columns, columns);
    for (const [index, place] of places.entries())
      if (place >= 0) this.#include(this.#columns[index], label, columns[place]);
    for (const column of unmatched(columns, places)) {
      const combined: Combined = { name: column.name, spellings: new Set(), type: { kind: "null" } };
      this.#include(combined, label, column);
      this.#columns.push(combined);
    }
  }

  /** A type may be given under any source's spelling. */
  finish(given: GivenTypes): SourceColumn[] {
    const names = new Set(this.#columns.map(({ name }) => name));
    const known = new Set(this.#columns.flatMap(({ spellings }) => [...spellings]));
    const unknown = [...given.keys()].find((name) => !known.has(name));
    if (unknown !== undefined) {
      const suggestion = suggestName(unknown, [...names]);
      throw new SpillwayError("INVALID_QUERY", `schema: there is no column "${unknown}".${suggestion}`);
    }
    return this.#columns.map((column) => {
      const own = [...column.spellings].filter((name) => name === column.name || !names.has(name));
      return settle(column, own.map((name) => given.get(name)).find(Boolean));
    });
  }

  #include(combined: Combined, label: string, column: SourceColumn): void {
    combined.spellings.add(column.name);
    if ("unsupported" in column) {
      combined.unsupported ??= column.unsupported;
      return;
    }
    const [earlier, added] = [combined.type, column.type];
    const common = commonType(earlier, added, matchInAnyCase);
    if (common) combined.type = common;
    else
      combined.clash ??= `it is ${exactTypeName(added)} in ${label}, but ${exactTypeName(earlier)} before that`;
    const units = new Set([earlier, added].flatMap(timestampUnitsIn));
    this.mayOverflowNanoseconds ||= units.has("ns") && units.size > 1;
  }
}

interface Conforming {
  /** Of all the inputs, of which the scan reads some from number `first` on. */
  readonly labels: LazyList<string>;
  readonly first: number;
  readonly wanted: Schema;
}

function cannotHold(label: string, { name, type }: Field, what: string): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label}: column "${name}" ${what} that ${exactTypeName(type)} cannot hold. Give it another type in schema.`,
  );
}

/** Unset if there is no such conversion. */
function planColumn(found: Schema, column: number, wanted: Field): ConformedColumn | undefined {
  const field = found[column] ?? { type: { kind: "null" } };
  const conversion = conversionBetween(field.type, wanted.type, matchInAnyCase);
  const reshape =
    conversion?.kind === "reshape" ? planReshape(field.type, wanted.type, matchInAnyCase) : undefined;
  return conversion && { conversion, column, from: storageOf(field), to: storageOf(wanted), reshape };
}

/** False only where every value is sure to fit. */
function mayMisfit({ conversion }: ConformedColumn, from: DataType | undefined, to: DataType): boolean {
  if (conversion.kind === "copy" || conversion.kind === "nulls" || from?.kind === "float") return false;
  if (from?.kind !== "int" || (to.kind !== "int" && to.kind !== "float")) return true;
  return to.bits <= from.bits || (to.kind === "int" && from.signed && !to.signed);
}

/** Gives one source's rows the wanted columns and types, in the tasks that read them. Those that it lacks are null. */
function conformed(scan: ScanOperator, { labels, first, wanted }: Conforming): ScanOperator {
  const found = scan.schema;
  const indexes = new Map(found.map(({ name }, index) => [name, index]));
  const planned = wanted.map((field) => planColumn(found, indexes.get(field.name) ?? -1, field));
  if (planned.every((plan, index) => plan?.conversion.kind === "copy" && plan.column === index)) return scan;

  const planBytes = total(planned, (plan) => pieceSize(plan?.reshape?.data.length ?? 0));
  // Whether a query fails must not depend on a filter that it can do without.
  const mayFail = planned.some(
    (plan, index) => !plan || mayMisfit(plan, found[plan.column]?.type, wanted[index].type),
  );
  const converting = withStep(scan, {
    workBytes: ({ batchBytes }) => blockSize(pieceSize(RESHAPE_STATE_BYTES) + planBytes + batchBytes),
    open({ batchBytes }) {
      const columns = planned.map((plan, index) => {
        if (plan) return plan;
        const { type } = found[indexes.get(wanted[index].name) ?? 0];
        throw cannotHold(labels.at(first), wanted[index], `has a type, ${exactTypeName(type)},`);
      });
      const spec: ConformSpec = { columns, foundStorages: storagesOf(found), batchBytes };
      const answer = ({ column, input }: FailedConversion): never => {
        throw cannotHold(labels.at(input), wanted[column], "has a value");
      };
      return { code: conformStep, spec: () => spec, answer };
    },
    ownColumnOf: (column) => {
      const own = indexes.get(wanted[column].name);
      const isWidened = found[own ?? -1]?.type.kind === "int" && wanted[column].type.kind === "int";
      return (isWidened || planned[column]?.conversion.kind === "copy") && !mayFail ? own : undefined;
    },
  });
  return { ...converting, schema: wanted };
}

/** Sources are compared at this size to find the one that needs the most. */
const TYPICAL_SIZING = { batchBytes: 256 * KiB, tasks: 1 };

/** Some of the inputs, open as one source: those from number `first` up to `end`. */
export interface Visit {
  readonly source: TableSource;
  readonly scope: TaskScope;
  readonly first: number;
  readonly end: number;
}

/** A pass over all the inputs. They share a memo, so what one learns about a column holds for all of them. */
type Visits = (scope: TaskScope, memo: SourceMemo) => AsyncIterable<Visit>;

/** The inputs as one table. */
interface Table {
  readonly label: string;
  readonly labels: LazyList<string>;
  readonly columns: readonly SourceColumn[];
  visits(scope: TaskScope): AsyncIterable<Visit> | Iterable<Visit>;
}

/** One source's scan of those of the wanted columns that it has, under the names that they have among all. */
async function scanOf(
  { source, first }: Visit,
  all: readonly SourceColumn[],
  request: ScanRequest,
): Promise<ScanOperator> {
  const places = matchInAnyCase(all, source.columns);
  const present = request.columns.filter((column) => places[column] >= 0);
  const ownNames = new Map(present.map((column) => [all[column].name, source.columns[places[column]].name]));
  const respell = (part: Expression): Expression =>
    part.kind === "column"
      ? referenceTo({ ...part.column, name: ownNames.get(part.column.name) ?? part.column.name })
      : part;
  const scan = await source.scan({
    ...request,
    input: first,
    columns: present.map((column) => places[column]),
    conditions: request.conditions?.map((condition) => rewrite(condition, respell)),
    dictionaries: request.dictionaries?.filter((_, index) => places[request.columns[index]] >= 0),
  });
  return {
    ...scan,
    schema: scan.schema.map((field, index) => ({ ...field, name: all[present[index]].name })),
    spreadOf: (name) => scan.spreadOf?.(ownNames.get(name) ?? name),
  };
}

function typicalBytes(scan: ScanOperator): number {
  return scan.minimumBytes(TYPICAL_SIZING) + (scan.sourceBytes?.(TYPICAL_SIZING) ?? 0);
}

function addKnown(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : a + b;
}

/** For each wanted column, one dictionary of the values in all the sources, if each has codes and they are few. */
async function dictionariesOf(
  scope: TaskScope,
  { columns, visits }: Table,
  request: ScanRequest,
): Promise<(Dictionary | undefined)[]> {
  const wanted = readableFields(columns, request.columns);
  const mayCode = ({ type }: Field): boolean => type.kind === "string" || type.kind === "binary";
  const entries = new Map(
    wanted.filter(mayCode).map(({ name, type }) => [name, { type, all: new Set<string>() }]),
  );
  for await (const visit of request.allowCodes && entries.size > 0 ? visits(scope) : []) {
    const scan = await scanOf(visit, columns, { ...request, spreads: [] });
    for (const { name, type, dictionary } of scan.estimatedRows === 0 ? [] : scan.schema) {
      const known = entries.get(name);
      for (const entry of dictionary?.latin1Entries ?? []) known?.all.add(entry);
      const isCoded = dictionary && known && isDeepStrictEqual(type, known.type);
      if (!isCoded || known.all.size > DICTIONARY_LIMITS.entries) entries.delete(name);
    }
    if (entries.size === 0) break;
  }
  return wanted.map(({ name }) => Dictionary.ofEntries(entries.get(name)?.all ?? []));
}

async function combinedScan(scope: TaskScope, table: Table, asked: ScanRequest): Promise<ScanOperator> {
  const { labels, columns, visits } = table;
  const dictionaries = await dictionariesOf(scope, table, asked);
  const request = { ...asked, allowCodes: false, dictionaries };
  const wanted = readableFields(columns, request.columns).map((field, index): Field => {
    const dictionary = dictionaries[index];
    return dictionary ? { ...field, dictionary } : field;
  });
  let estimatedBytes: number | undefined = 0;
  let estimatedRows: number | undefined = 0;
  const rowGroups = { all: 0, skipped: 0 };
  // Only those that will be asked for, since no file's footer may be kept.
  const filtered = new Set([
    ...(request.spreads ?? []),
    ...(request.conditions ?? []).flatMap(columnsIn).map(({ name }) => name),
  ]);
  const spreads = new Map<string, Spread | undefined>();
  let neediest: ScanOperator | undefined;
  let isProvisional = false;
  const sources = { all: 0, read: 0, current: undefined as ScanOperator | undefined };
  const conformedScan = async (visit: Visit, rowLimit: number): Promise<ScanOperator> =>
    conformed(await scanOf(visit, columns, { ...request, rowLimit }), { labels, first: visit.first, wanted });
  for await (const visit of visits(scope)) {
    const scan = await conformedScan(visit, request.rowLimit);
    estimatedBytes = addKnown(estimatedBytes, scan.estimatedBytes);
    estimatedRows = addKnown(estimatedRows, scan.estimatedRows);
    sources.all++;
    rowGroups.all += scan.rowGroups?.all ?? 0;
    rowGroups.skipped += scan.rowGroups?.skipped ?? 0;
    for (const name of scan.estimatedRows === 0 ? [] : filtered) {
      const own = scan.spreadOf?.(name);
      spreads.set(name, spreads.has(name) ? combineSpreads([spreads.get(name), own]) : own);
    }
    isProvisional ||= scan.isProvisional === true;
    if (!neediest || typicalBytes(scan) > typicalBytes(neediest)) neediest = scan;
  }

  /** Each is read to its end before the next is opened. */
  const produce: Produce = async (outer, _, target) => {
    const counter = { rows: 0 };
    for await (const visit of visits(outer.scope)) {
      const scan = await conformedScan(visit, request.rowLimit - counter.rows);
      const context = visit.scope === scope ? outer : { ...outer, scope: visit.scope };
      sources.current = scan;
      await scan.produce(context, [], counted(counter, target));
      if (counter.rows >= request.rowLimit) return;
      sources.current = undefined;
      sources.read++;
    }
  };

  return {
    name: "Scan",
    detail: table.label,
    schema: wanted,
    inputs: [],
    estimatedBytes,
    estimatedRows,
    fractionRead: () =>
      neediest?.fractionRead && (sources.read + (sources.current?.fractionRead?.() ?? 0)) / sources.all,
    spreadOf: (name) => spreads.get(name),
    rowGroups,
    isProvisional,
    minimumBytes: (sizing) => neediest?.minimumBytes(sizing) ?? 0,
    sourceBytes: (sizing) => neediest?.sourceBytes?.(sizing) ?? 0,
    produce,
  };
}

/** Inputs that know their types, read one after another as one table, with the types that the caller gave. */
export function combineVisits(labels: LazyList<string>, visitAll: Visits, types: GivenTypes): SourceOpener {
  const label = labelOf(labels);
  return {
    label,
    async open(scope: TaskScope, memo: SourceMemo): Promise<TableSource> {
      // One that has all the inputs is kept. It may be a stream, which can be opened only once.
      let lone: Visit | undefined;
      const combine = async (): Promise<readonly SourceColumn[]> => {
        const combined = new CombinedColumns();
        for await (const visit of visitAll(scope, memo)) {
          if (visit.end - visit.first === labels.length) lone = visit;
          if (lone && types.size === 0) return lone.source.columns;
          combined.add(labels.at(visit.first), visit.source.columns);
        }
        const changesUnits = !lone && combined.mayOverflowNanoseconds && memo.preferMicroseconds?.();
        return changesUnits ? combine() : combined.finish(types);
      };
      const columns = await combine();
      if (lone && types.size === 0) return lone.source;
      const visits: Table["visits"] = (parent) => (lone ? [lone] : visitAll(parent, memo));
      return { columns, scan: (request) => combinedScan(scope, { label, labels, columns, visits }, request) };
    },
  };
}

/** Of several, each is closed before the next is opened, so descriptors do not add up. */
export function combineSources(
  openers: LazyList<SourceOpener>,
  types: GivenTypes,
  watch?: InputFiles["watch"],
): SourceOpener {
  async function* visitEach(parent: TaskScope, memo: SourceMemo): AsyncGenerator<Visit> {
    for (const [first, opener] of openers.entries()) {
      const scope = openers.length > 1 ? parent.openPart() : parent;
      const source = await opener.open(scope, memo);
      watch?.(first, source);
      yield { source, scope, first, end: first + 1 };
      if (scope !== parent) await scope.endPart();
    }
  }
  return combineVisits(
    openers.map(({ label }) => label),
    visitEach,
    types,
  );
}
