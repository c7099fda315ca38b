import assert from "node:assert/strict";
import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Writable } from "node:stream";
import { isDeepStrictEqual } from "node:util";

/** Every name below the folder, with its type, permissions and bytes. */
function contentsOf(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => {
    const stats = lstatSync(join(folder, name));
    return [name, { mode: stats.mode, bytes: stats.isFile() ? readFileSync(join(folder, name)) : undefined }];
  });
  return Object.fromEntries(entries);
}

const modesOf = (contents) =>
  Object.fromEntries(Object.entries(contents).map(([name, { mode }]) => [name, mode]));

/** A path that holds an earlier result, which only its owner may read. */
export function pathTarget(folder, { output, options, isLinked }) {
  const path = join(folder, output);
  const oldFile = options?.partitionBy
    ? join(path, "key=old", "part-0.parquet")
    : join(folder, `${isLinked ? "real-" : ""}${output}`);
  let old = {};
  let right = null;
  let isOld = false;
  return {
    prepare() {
      if (isOld) return path;
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(dirname(oldFile), { recursive: true, mode: 0o700 });
      writeFileSync(oldFile, "old", { mode: 0o600 });
      if (isLinked) symlinkSync(oldFile, path);
      old = contentsOf(folder);
      return path;
    },
    expectOld() {
      assert.deepEqual(contentsOf(folder), old);
      isOld = true;
    },
    async expectNew(expectRows) {
      isOld = false;
      const contents = contentsOf(folder);
      if (isDeepStrictEqual(contents, right)) return;
      assert.equal(contents[output].mode, old[output].mode);
      assert.deepEqual(modesOf(contents), modesOf(right ?? contents));
      await expectRows((engine) => engine.read(options?.partitionBy ? join(path, "*", "*") : path));
      right = contents;
    },
  };
}

/** A Writable of the caller's. `decide` is asked at each write and at the end, as for a file. */
export function streamTarget() {
  let stream = null;
  let chunks = [];
  let isTouched = false;
  let right = null;
  return {
    prepare(decide) {
      [chunks, isTouched] = [[], false];
      const answer = (kind, done) => {
        isTouched = true;
        setImmediate(done, decide({ kind, area: "stream" })?.error);
      };
      stream = new Writable({
        write(chunk, _, done) {
          chunks.push(chunk);
          answer("write", done);
        },
        final: (done) => answer("close", done),
      });
      return stream;
    },
    expectOld: () => assert.equal(stream.destroyed, isTouched),
    async expectNew(expectRows) {
      assert.ok(stream.writableFinished);
      const bytes = Buffer.concat(chunks);
      if (!right?.equals(bytes))
        await expectRows((engine) => engine.from(() => [bytes], { format: "ndjson" }));
      right = bytes;
    },
  };
}
