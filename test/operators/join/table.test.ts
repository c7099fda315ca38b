import { expect, test, vi } from "vitest";
import { MiB } from "../../../memory/sizes.ts";
import { JoinSizes } from "../../../operators/join/memory.ts";
import { JoinTable } from "../../../operators/join/table.ts";

test.each([
  [2 ** 14 - 1, 4, true],
  [2 ** 14, 4, false],
  [2 ** 13, 8, false],
])("the refs of %i batches of up to %i MiB fit in a link: %s", (batches, mebibytes, fits) => {
  const sizes = new JoinSizes([[], []], [], 0, { batchBytes: mebibytes * MiB, tasks: 1 }, undefined);
  const memory = { sizes, shape: { left: { keys: [] } }, tryReserveAll: vi.fn() };
  const held = [{ rows: sizes.batchRows }, ...Array(batches - 1).fill({ rows: 1 })];

  JoinTable.tryCreate(memory, "left", { held, pieces: 0, rows: sizes.batchRows + batches - 1 }, 0);

  expect(memory.tryReserveAll).toHaveBeenCalledTimes(Number(fits));
});
