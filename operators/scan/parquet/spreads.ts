import { isNested } from "../../../columns/types.ts";
import { combineSpreads, type Spread } from "../spread.ts";
import type { Footer, StoredLeaf } from "./footer.ts";

/** An entry of a dictionary of strings, as it lies compressed in the file. */
const GUESSED_ENTRY_BYTES = 12;
/** A dictionary page's header. */
const HEADER_BYTES = 16;

function spreadIn({ chunkOf, layout, statisticsOf }: StoredLeaf, group: number): Spread | [] {
  const { mayHaveValues, least, greatest, distinct } = statisticsOf(group);
  if (!mayHaveValues) return [];
  const { isAllDictionary, dictionaryBytes } = chunkOf(group);
  const entries = Math.max((dictionaryBytes - HEADER_BYTES) / (layout.width || GUESSED_ENTRY_BYTES), 2);
  const isNumeric = [least, greatest].every((bound) => typeof bound === "bigint" || Number.isFinite(bound));
  return {
    range: isNumeric ? [Number(least), Number(greatest)] : undefined,
    distinct: distinct ?? (isAllDictionary ? entries : undefined),
  };
}

/** From the statistics and the dictionaries' sizes that the footer has for these row groups. */
export function spreadOfColumn(
  { columns }: Footer,
  groups: readonly number[],
  name: string,
): Spread | undefined {
  const column = columns.find((known) => known.name === name);
  if (column === undefined || !("type" in column) || isNested(column.type)) return undefined;
  const [leaf] = column.leaves;
  return combineSpreads(groups.flatMap((group) => spreadIn(leaf, group)));
}
