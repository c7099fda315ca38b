import { defineConfig } from "vitest/config";
import usual from "./vitest.config.js";

// These need a Spark Connect server on this machine. One is started unless SPARK_URL names it.
export default defineConfig({
  ...usual,
  test: {
    ...usual.test,
    include: ["test/spark/**/*.test.ts"],
    exclude: [],
    globalSetup: "test/support/spark-server.ts",
    testTimeout: 600_000,
    maxWorkers: 1,
  },
});
