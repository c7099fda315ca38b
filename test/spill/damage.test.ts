import { ftruncateSync, readFileSync, writeSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Dictionary } from "../../columns/dictionary.ts";
import { KiB } from "../../memory/sizes.ts";
import { DiskRun } from "../../operators/runs/runs.ts";
import { createSpiller, int, SETTINGS, STRING, schemaOf, times } from "../support/spill.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const CORRUPT = { code: "SPILL_CORRUPT" };

describe.each(SETTINGS)("under %s", (compression) => {
  /** A run of several batches, which all hold the same rows. */
  async function spillRun(directory) {
    const { createStore } = await createSpiller({ compression, directory });
    const { store, append, read, readBatches } = createStore(schemaOf(int(32), STRING));
    const writer = store.createWriter();
    for (let batch = 0; batch < 3; batch++) {
      await append(writer, [times(20, (row) => row ** 3), times(20, (row) => `row ${row % 7}`)], {
        batchBytes: KiB,
      });
    }
    const run = await writer.finish();
    const positions = (await readBatches(run)).map(({ position }) => position);
    const fd = run.startReading();
    return { run, fd, read, positions, contents: readFileSync(fd) };
  }

  test("a change to any byte of a batch is SPILL_CORRUPT", async () => {
    const { run, fd, read, positions, contents } = await spillRun();
    for (let at = positions[1]; at < positions[2]; at++) {
      writeSync(fd, Buffer.of(contents[at] ^ (1 << (at % 8))), 0, 1, at);
      await expect(read(run), `byte ${at}`).rejects.toMatchObject(CORRUPT);
      writeSync(fd, contents, at, 1, at);
    }
    expect((await read(run))[0]).toHaveLength(60);
  });

  test("a file cut in a body, between messages or in a head is SPILL_CORRUPT, with its folder", async () => {
    const folder = temporaryFolder();
    const { run, fd, read, positions } = await spillRun(folder);
    for (const length of [run.end - 1, positions[2], positions[1] + 20, 0]) {
      ftruncateSync(fd, length);
      await expect(read(run)).rejects.toMatchObject({ ...CORRUPT, message: expect.stringContaining(folder) });
    }
  });

  test("a sound batch in the wrong place, or an early end of stream, is SPILL_CORRUPT", async () => {
    const { run, fd, read, positions, contents } = await spillRun();
    for (const [from, to] of [positions.slice(0, 2), [run.end, contents.length]]) {
      writeSync(fd, contents, from, to - from, positions[1]);
      await expect(read(run)).rejects.toMatchObject(CORRUPT);
    }
  });

  test("a string that is not UTF-8 reads back, unless spill.validate is set", async () => {
    const strings = [Buffer.from("fine"), Buffer.of(0xc3, 0x28)];
    const roundTrip = async (validate) => {
      const { write, read } = (await createSpiller({ compression, validate })).createStore(schemaOf(STRING));
      return read(await write([strings]));
    };

    expect(await roundTrip(false)).toEqual([strings]);
    await expect(roundTrip(true)).rejects.toMatchObject({
      ...CORRUPT,
      message: expect.stringContaining("UTF-8"),
    });
  });

  test("a code outside its dictionary reads back, unless spill.validate is set", async () => {
    const schema = [{ name: "mode", type: STRING, dictionary: new Dictionary([Buffer.from("AIR")]) }];
    const roundTrip = async (validate) => {
      const { write, read } = (await createSpiller({ compression, validate })).createStore(schema);
      return read(await write([[0, 1]]));
    };

    expect(await roundTrip(false)).toEqual([[0n, 1n]]);
    await expect(roundTrip(true)).rejects.toMatchObject(CORRUPT);
  });
});

test("a run with more or fewer rows than were written is SPILL_CORRUPT, with its folder", async () => {
  const directory = temporaryFolder();
  const { write } = (await createSpiller({ directory })).createStore(schemaOf(int(32)));
  const run = await write([[1, 2, 3]]);
  const corrupt = expect.objectContaining({ ...CORRUPT, message: expect.stringContaining(directory) });

  expect(() => new DiskRun(run).dropFirstBatch(2, run.end)).toThrow(corrupt);
  expect(() => new DiskRun(run).dropFirstBatch(4, run.end)).toThrow(corrupt);
  expect(() => new DiskRun(run).dropFirstBatch(3, run.end - 8)).toThrow(corrupt);
});
