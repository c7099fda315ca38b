// Preloaded, to tell whether workers did any jobs. Without them a query would still be right, only slower.
const { writeFileSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

if (isMainThread) {
  let replies = 0;
  // A worker's first message only says that it has started.
  process.on("worker", (worker) => worker.once("message", () => worker.on("message", () => replies++)));
  process.on("exit", () => writeFileSync("replies.txt", String(replies)));
}
