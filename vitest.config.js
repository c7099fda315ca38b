import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { alias: { spillway: new URL("./src/index.ts", import.meta.url).pathname } },
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/slow/**", "test/spark/**"],
    testTimeout: 60_000,
    isolate: false,
    // A test that forgets its own endpoint fails, and does not reach Amazon.
    env: { AWS_ENDPOINT_URL_S3: "none" },
    maxWorkers: "100%",
  },
});
