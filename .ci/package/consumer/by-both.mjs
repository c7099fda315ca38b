import assert from "node:assert/strict";
import { createRequire } from "node:module";
import * as imported from "spillway";

const required = createRequire(import.meta.url)("spillway");
assert.equal(typeof imported.Engine, "function");
// Functions are equal only to themselves.
assert.deepEqual({ ...required }, { ...imported });
