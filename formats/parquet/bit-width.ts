/** The bits that Parquet packs a level or an index into, when none is above `highest`. */
export function bitWidth(highest: number): number {
  return 32 - Math.clz32(highest);
}
