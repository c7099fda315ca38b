// Loaded on first use, as one file: many small ones would load slower.
export { csvSource } from "../../operators/scan/csv/source.ts";
export { ownColumnsOfCsv, ownColumnsOfEach } from "../../operators/scan/hive/hive-source.ts";
export { ndjsonSource } from "../../operators/scan/ndjson/source.ts";
