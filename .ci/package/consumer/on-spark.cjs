const assert = require("node:assert/strict");
const { createServer } = require("node:net");
const { Engine, SpillwayError } = require("spillway");
const { SparkEngine } = require("spillway/spark");

// For a port on which nothing listens.
const server = createServer().listen(0, "127.0.0.1", () => {
  const engine = new SparkEngine(`sc://127.0.0.1:${server.address().port}`);
  assert.ok(engine instanceof Engine);
  server.close(async () => {
    const error = await engine
      .sql("select 1")
      .toArray()
      .catch((thrown) => thrown);
    assert.ok(error instanceof SpillwayError);
    console.log(error.code, error.message);
  });
});
