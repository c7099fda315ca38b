import { type ParsedChunk, TEXT_SLACK, type TextChunk } from "../../../formats/text/chunk.ts";
import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { Cut, RowCutter, Rows } from "./row-cutter.ts";

export interface LaneBlocks {
  /** The text, and then the scratch. */
  readonly work: Block;
  readonly output: Block;
  readonly textBytes: number;
}

type LaneResult<Outcome> = Exclude<Cut, Rows> | { rows: Rows; outcome: Outcome } | { thrown: unknown };

interface Lane<Outcome> {
  readonly blocks: LaneBlocks;
  /** Never rejects, so that a chunk that is read ahead fails only in its turn. */
  readonly result: Promise<LaneResult<Outcome>>;
  readonly cut: Promise<Cut>;
}

export function textRoom(textBytes: number): number {
  return blockSize(textBytes + TEXT_SLACK);
}

/** Chunks on their way: cut one after another, parsed side by side, and taken in order. */
export class Lanes<Outcome extends ParsedChunk> {
  readonly #cutter: RowCutter;
  readonly #parse: (chunk: Omit<TextChunk, "label" | "maxRows">) => Promise<Outcome>;
  #lanes: Lane<Outcome>[] = [];
  #dropping: Promise<boolean> | undefined;

  constructor(cutter: RowCutter, parse: (chunk: Omit<TextChunk, "label" | "maxRows">) => Promise<Outcome>) {
    this.#cutter = cutter;
    this.#parse = parse;
  }

  get count(): number {
    return this.#lanes.length;
  }

  /** Nothing may start meanwhile. */
  get dropping(): Promise<unknown> | undefined {
    return this.#dropping;
  }

  start(blocks: LaneBlocks): void {
    const { work, output, textBytes } = blocks;
    const room = textRoom(textBytes);
    const scratch: Extent = { address: work.address + room, size: work.size - room };
    const cut = Promise.allSettled([this.#lanes.at(-1)?.cut]).then(() =>
      this.#cutter.cut({ address: work.address, size: textBytes }),
    );
    const result = cut
      .then(async (rows) =>
        typeof rows === "string"
          ? rows
          : {
              rows,
              outcome: await this.#parse({
                scratch,
                output: output.extent,
                text: rows.text,
                line: rows.line,
              }),
            },
      )
      .catch((thrown: unknown) => ({ thrown }));
    this.#lanes.push({ blocks, cut, result });
  }

  /** The first lane, whose blocks are then the caller's. `undefined` if it was dropped meanwhile. */
  async take(): Promise<{ blocks: LaneBlocks; result: LaneResult<Outcome> } | undefined> {
    const [lane] = this.#lanes;
    const result = await lane.result;
    while (this.#dropping) await this.#dropping;
    if (this.#lanes[0] !== lane) return undefined;
    this.#lanes.shift();
    return { blocks: lane.blocks, result };
  }

  /** Gives back all growth. A first lane that has none goes on, so the scan always gets somewhere. */
  async shrink(): Promise<void> {
    const first = this.#lanes.at(0)?.blocks;
    await this.drop(first?.work.fromMinimum && first.output.fromMinimum ? 1 : 0);
  }

  /** Puts the text of all but the first `kept` lanes back, and releases their blocks. Says whether they had any. */
  async drop(kept = 0): Promise<boolean> {
    while (this.#dropping) await this.#dropping;
    this.#dropping = this.#putBack(this.#lanes.splice(kept)).finally(() => {
      this.#dropping = undefined;
    });
    return this.#dropping;
  }

  async #putBack(lanes: Lane<Outcome>[]): Promise<boolean> {
    const results = await Promise.all(lanes.map(({ result }) => result));
    for (const { cut, blocks } of lanes.reverse()) {
      const rows = await cut.catch(() => "end");
      // A query that has stopped has released its blocks.
      if (typeof rows !== "string" && blocks.work.owner) this.#cutter.putBack(rows, 0);
      blocks.work.release();
      blocks.output.release();
    }
    return results.some((result) => typeof result !== "string");
  }
}
