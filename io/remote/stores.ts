// Loaded on first use, as one file: many small ones would load slower.

export { memoryStore } from "./memory-store.ts";
export { webStore } from "./web-store.ts";
