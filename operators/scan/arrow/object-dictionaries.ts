import { type ArrayFormat, formatsIn, type IndexFormat } from "../../../formats/arrow/array-format.ts";
import type { InPlaceImport } from "./in-place.ts";
import { type ArrowData, inputArrayOf } from "./objects.ts";

/** Brings the dictionaries of apache-arrow's arrays into the pool, unless they are there already. */
export class ObjectDictionaries {
  readonly #inPlace: InPlaceImport;
  /** By id: the chunks that are in the pool. */
  readonly #known = new Map<number, readonly ArrowData[]>();

  constructor(inPlace: InPlaceImport) {
    this.#inPlace = inPlace;
  }

  /** Those of an array and of all below it. */
  async update(name: string, format: ArrayFormat, data: ArrowData | undefined): Promise<void> {
    if (format.kind === "indices") await this.#import(name, format, [...(data?.dictionary?.data ?? [])]);
    if (!("children" in format)) return;
    for (const [index, child] of format.children.entries())
      await this.update(name, child, data?.children?.[index]);
  }

  async #import(
    name: string,
    { dictionaryId: id, entries: format }: IndexFormat,
    chunks: ArrowData[],
  ): Promise<void> {
    const { context, importer } = this.#inPlace;
    const known = this.#known.get(id) ?? [];
    let done = known.every((chunk, index) => chunk === chunks[index]) ? known.length : 0;
    if (done === 0) importer.dropDictionary(id);
    // Entries that are themselves encoded may have other dictionaries in each chunk.
    const step = formatsIn(format).some(({ kind }) => kind === "indices") ? 1 : chunks.length;
    for (; done < chunks.length; done += step) {
      await this.update(name, format, chunks[done]);
      const entries = chunks
        .slice(done, done + step)
        .map((chunk) => inputArrayOf(context.scope.machine, name, format, chunk));
      await this.#inPlace.setDictionary({ id, isDelta: done > 0, entries });
    }
    this.#known.set(id, chunks);
  }
}
