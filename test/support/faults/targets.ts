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

/** A path that holds an earlier result, which only its owner may read. A folder's is the files `earlier`. */
export function pathTarget(folder, { output, earlier, isLinked }) {
  const path = join(folder, output);
  const oldFile = `${isLinked ? "real-" : ""}${output}`;
  const oldFiles = earlier
    ? Object.entries(earlier).map(([name, text]) => [join(path, name), text])
    : [[join(folder, oldFile), "old"]];
  let old = {};
  let right = null;
  let isOld = false;
  return {
    prepare() {
      if (isOld) return path;
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder);
      for (const [file, text] of oldFiles) {
        mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
        writeFileSync(file, text, { mode: 0o600 });
      }
      if (isLinked) symlinkSync(join(folder, oldFile), path);
      old = contentsOf(folder);
      return path;
    },
    async expectOld(engine, error) {
      // The disk failed between the two renames of a swap, and for good.
      if (/earlier result is whole in/.test(error.message))
        assert.equal((await engine.read(path).toArray()).length, oldFiles.length);
      assert.deepEqual(contentsOf(folder), old);
      isOld = true;
    },
    async expectNew(expectRows) {
      isOld = false;
      const contents = contentsOf(folder);
      if (isDeepStrictEqual(contents, right)) return;
      if (output in old) assert.equal(contents[output].mode, old[output].mode);
      assert.deepEqual(modesOf(contents), modesOf(right ?? contents));
      await expectRows((engine) => engine.read(path));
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
