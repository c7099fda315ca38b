// The entry `spillway/spark`.

import { Engine } from "../engine.ts";
import { CLIENT_OPTIONS, SparkBackEnd } from "./back-end.ts";

/**
 * Runs queries on Apache Spark 4, through Spark Connect. A query gives the answer that `Engine` would, or is refused
 * before it starts. Paths are the cluster's.
 *
 * @example
 * const engine = new SparkEngine("sc://localhost:15002");
 * await engine.read("/data/orders.parquet").groupBy("customer").aggregate({ n: count() }).write("/data/counts");
 * await engine.close();
 */
export class SparkEngine extends Engine {
  /**
   * Connects when the first query runs.
   *
   * @example
   * const engine = new SparkEngine("sc://spark.example.com:443/;use_ssl=true;token=secret");
   */
  constructor(address: string) {
    super(CLIENT_OPTIONS, new SparkBackEnd(address));
  }
}
