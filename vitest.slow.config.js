import config from "./vitest.config.js";

/** What does not fit in the three minutes of `npm test`. */
export default {
  ...config,
  test: { ...config.test, include: ["test/slow/**/*.test.ts"], exclude: [], testTimeout: 300_000 },
};
