import assert from "node:assert/strict";
import { createRequire } from "node:module";
import * as imported from "spillway";
import { SparkEngine } from "spillway/spark";

const required = createRequire(import.meta.url)("spillway");
assert.equal(typeof imported.Engine, "function");
// Functions are equal only to themselves.
assert.deepEqual({ ...required }, { ...imported });
assert.equal(createRequire(import.meta.url)("spillway/spark").SparkEngine, SparkEngine);
