export { SparkEngine } from "./engine.ts";
