import { matchInAnyCase, unmatched } from "../../../columns/column-names.ts";
import { commonType } from "../../../columns/conversions.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import { timestampUnitsIn } from "../../../columns/type-tree.ts";
import type { DataType } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/nearest-name.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { GivenTypes, SourceColumn } from "../source.ts";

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
export class CombinedColumns {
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
