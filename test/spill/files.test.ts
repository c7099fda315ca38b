import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { Dictionary } from "../../columns/dictionary.ts";
import { encodeSchema } from "../../formats/arrow/encode-schema.ts";
import { KiB } from "../../memory/sizes.ts";
import { defaultSpillFolder } from "../../spill/spill-space.ts";
import { BINARY, createSpiller, int, SETTINGS, STRING, schemaOf, times } from "../support/spill.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

// Test files share their modules, and those that another file loaded would not see the spies.
vi.hoisted(() => vi.resetModules());
// Spying on the whole module would also alter its stream classes, which other test files share.
vi.mock("node:fs", async (importOriginal) => {
  const original = await importOriginal();
  const calls = Object.keys(original).filter((name) => name.endsWith("Sync") && original[name]);
  return { ...original, ...Object.fromEntries(calls.map((name) => [name, vi.fn(original[name])])) };
});
afterAll(() => vi.resetModules());
afterEach(() => vi.resetAllMocks());

const SCHEMA = schemaOf(int(64));
const numbers = (count, first = 0) => [times(count, (row) => BigInt(first + row) ** 3n)];
const failWith = (message) => () => {
  throw new Error(message);
};

test.each(SETTINGS)("under %s, a batch of many buffers takes one write", async (compression) => {
  const { createStore } = await createSpiller({ compression });
  const { store, append, readBatches } = createStore(schemaOf(...times(12, () => STRING)));
  const columns = times(12, () => times(500, (row) => (row % 9 ? `value ${row}` : null)));
  const writer = store.createWriter();
  await append(writer, columns, { end: 0 });

  vi.mocked(fs.writeSync).mockClear();
  await append(writer, columns, { batchBytes: 16 * KiB });
  const writes = vi.mocked(fs.writeSync).mock.calls.length;

  expect(writes).toBeGreaterThan(3);
  expect(await readBatches(await writer.finish())).toHaveLength(writes);
});

test("a run is an Arrow stream with the natural schema and its dictionaries", async () => {
  const { createStore } = await createSpiller({ compression: "none" });
  const dictionary = new Dictionary([Buffer.from("RAIL"), Buffer.from("AIR")]);
  const { write } = createStore([...schemaOf(int(32), STRING), { name: "mode", type: STRING, dictionary }]);
  const run = await write([
    [7, null],
    [null, "é"],
    [1, 0],
  ]);

  expect(
    tableFromIPC(fs.readFileSync(run.startReading()))
      .toArray()
      .map((row) => row.toJSON()),
  ).toEqual([
    { c0: 7, c1: null, mode: "RAIL" },
    { c0: null, c1: "é", mode: "AIR" },
  ]);
});

test("an encoded run is an Arrow stream with a binary value for each batch", async () => {
  const run = await (await createSpiller()).createStore(SCHEMA).write(numbers(300));
  const contents = fs.readFileSync(run.startReading());

  expect(contents.subarray(0, run.start)).toEqual(
    Buffer.from(encodeSchema([{ name: "batch", type: BINARY }], "stored")),
  );
  expect(
    tableFromIPC(contents)
      .toArray()
      .map(({ batch }) => Buffer.from(batch).readUInt32LE()),
  ).toEqual([300]);
});

test("a file is private and nameless, every byte is counted, and the query's end closes it", async () => {
  const directory = join(temporaryFolder(), "new");
  const { createStore, counters, spillSpace, scope } = await createSpiller({ directory }, { threads: 1 });
  const { store, write, append } = createStore(SCHEMA);
  expect(fs.existsSync(directory)).toBe(false);
  const fd = (await write(numbers(1000))).startReading();
  const { mode, size } = fs.fstatSync(fd);

  if (process.platform !== "win32") expect(mode & 0o777).toBe(0o600);
  expect(fs.readdirSync(directory)).toEqual([]);
  expect(counters).toEqual({ spillCount: 1, spilledRows: 1000, spilledBytes: size });
  expect(spillSpace.bytesOnDisk).toBe(size);

  const abandoned = store.createWriter();
  await append(abandoned, numbers(10));
  await scope.close(new Error("stopped"));
  expect([spillSpace.openFiles, spillSpace.bytesOnDisk]).toEqual([0, 0]);
  expect(() => fs.fstatSync(fd)).toThrow("EBADF");
  await expect(abandoned.finish()).rejects.toThrow("stopped");
});

test("writers that are open at once do not mix, and later runs reuse their files", async () => {
  const { createStore, spillSpace } = await createSpiller({}, { threads: 2 });
  const { write, read } = createStore(SCHEMA);
  const runs = [];
  for (let round = 0; round < 40; round++) {
    const writing = times(3, (lane) => write(numbers(300, 3 * round + lane), { batchBytes: KiB }));
    runs.push(...(await Promise.all(writing)));
  }

  expect(spillSpace.openFiles).toBe(3);
  for (const index of [0, 1, 2, 61, 119]) expect(await read(runs[index])).toEqual(numbers(300, index));
});

test("a merge's output keeps out of its input's file, which then closes", async () => {
  const { createStore, spillSpace } = await createSpiller();
  const { write, read } = createStore(SCHEMA);
  const inputs = [await write(numbers(1000)), await write(numbers(1000))];
  await read(inputs[0]);
  const output = await write(numbers(10));

  inputs[0].release();
  inputs[0].release();
  expect(await read(inputs[1])).toEqual(numbers(1000));
  inputs[1].release();
  expect([spillSpace.openFiles, spillSpace.bytesOnDisk]).toEqual([
    1,
    fs.fstatSync(output.startReading()).size,
  ]);
});

test("descriptors stay few when every file is being read", async () => {
  const { createStore, spillSpace } = await createSpiller();
  const { write, read } = createStore(SCHEMA);
  for (let run = 0; run < 50; run++)
    expect(await read(await write(numbers(5, run)))).toEqual(numbers(5, run));

  expect(spillSpace.openFiles).toBe(8);
});

test("spill.limit is met to the byte, and released runs give theirs back", async () => {
  const unlimited = await createSpiller();
  await unlimited.createStore(SCHEMA).write(numbers(5000));
  const limit = unlimited.counters.spilledBytes;

  const { write } = (await createSpiller({ limit })).createStore(SCHEMA);
  (await write(numbers(5000))).release();
  await write(numbers(5000));

  const tight = await createSpiller({ limit: limit - 1 });
  await expect(tight.createStore(SCHEMA).write(numbers(5000))).rejects.toMatchObject({ code: "SPILL_LIMIT" });
});

test("writers on several threads never pass spill.limit together", async () => {
  const limit = 40 * KiB;
  const { createStore, spillSpace } = await createSpiller({ limit, compression: "none" }, { threads: 2 });
  const { write } = createStore(SCHEMA);
  const outcomes = await Promise.allSettled(times(2, () => write(numbers(8000), { batchBytes: KiB })));

  expect(outcomes.map(({ reason }) => reason.code)).toEqual(["SPILL_LIMIT", "SPILL_LIMIT"]);
  expect(spillSpace.bytesOnDisk).toBeLessThanOrEqual(limit);
  expect(spillSpace.bytesOnDisk).toBeGreaterThan(limit - 2 * KiB);
});

test("a missing folder, a full disk and a failing one are SPILL_IO, with the folder and the remedy", async () => {
  const directory = temporaryFolder();
  const failure = (cause) => ({
    code: "SPILL_IO",
    message: expect.stringMatching(new RegExp(`spillway-test-.*${cause}.*spill\\.directory`)),
  });
  const missing = await createSpiller({ directory: join(directory, "not", "there") });
  await expect(missing.createStore(SCHEMA).write(numbers(5))).rejects.toMatchObject(failure("ENOENT"));

  const { store, append, write, read } = (await createSpiller({ directory })).createStore(SCHEMA);
  const run = await write(numbers(5));
  vi.mocked(fs.readSync).mockImplementationOnce(failWith("EIO"));
  await expect(read(run)).rejects.toMatchObject(failure("EIO"));

  const writer = store.createWriter();
  await append(writer, numbers(5));
  vi.mocked(fs.writeSync).mockImplementationOnce(failWith("ENOSPC"));
  await expect(append(writer, numbers(5))).rejects.toMatchObject(failure("ENOSPC"));
});

test("running out of descriptors is SPILL_IO, with the remedy for that", async () => {
  const { write } = (await createSpiller()).createStore(SCHEMA);
  vi.mocked(fs.openSync).mockImplementationOnce(() => {
    throw Object.assign(new Error("too many open files"), { code: "EMFILE" });
  });

  await expect(write(numbers(5))).rejects.toMatchObject({
    code: "SPILL_IO",
    message: expect.stringContaining("ulimit -n"),
  });
});

test("short reads and writes are carried on", async () => {
  const { write, read } = (await createSpiller()).createStore(SCHEMA);
  const shortened = (call) => (fd, bytes, offset, length, position) =>
    call(fd, [bytes.subarray(offset, offset + Math.min(length, 37))], position);
  vi.mocked(fs.readSync).mockImplementation(shortened(fs.readvSync));
  vi.mocked(fs.writeSync).mockImplementation(shortened(fs.writevSync));

  expect(await read(await write(numbers(500)))).toEqual(numbers(500));
});

test("where an open file cannot be unlinked, it goes on closing, and dead processes' files are swept", async () => {
  const directory = temporaryFolder();
  const { pid: dead } = spawnSync(process.execPath, ["--version"]);
  const kept = [`spillway-${process.pid}-abc.spill`, "unrelated.txt"];
  for (const name of [`spillway-${dead}-abc.spill`, ...kept]) fs.writeFileSync(join(directory, name), "");
  vi.mocked(fs.unlinkSync).mockImplementationOnce(failWith("EBUSY"));

  const run = await (await createSpiller({ directory })).createStore(SCHEMA).write(numbers(5));
  expect(fs.readdirSync(directory)).toHaveLength(3);
  run.release();
  expect(fs.readdirSync(directory).sort()).toEqual(kept);
});

test.runIf(process.platform === "linux")("a temporary folder in RAM gives way to the one on disk", () => {
  const [TMPFS, EXT4] = [0x01021994, 0xef53];
  vi.stubEnv("TMPDIR", "/in-ram");
  vi.mocked(fs.accessSync).mockReturnValue();
  vi.mocked(fs.statfsSync).mockImplementation((folder) => ({ type: folder === "/in-ram" ? TMPFS : EXT4 }));
  expect(defaultSpillFolder()).toBe("/var/tmp");

  vi.mocked(fs.statfsSync).mockReturnValue({ type: EXT4 });
  expect(defaultSpillFolder()).toBe("/in-ram");
  vi.unstubAllEnvs();
});
