import { defineConfig } from "vitest/config";
import usual from "./vitest.config.js";

// These need a Spark Connect server on this machine, which SPARK_URL names.
export default defineConfig({
  ...usual,
  test: {
    ...usual.test,
    include: ["test/spark/**/*.test.ts"],
    exclude: [],
    testTimeout: 600_000,
    maxWorkers: 1,
  },
});
