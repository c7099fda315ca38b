import { once } from "node:events";
import { Writable } from "node:stream";
import { inspect } from "node:util";
import { status } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test } from "vitest";
import { Session } from "../../../src/spark/client/session.ts";
import { SparkEngine } from "../../../src/spark/index.ts";
import { mockSpark, QUERY, resultOf, sparkFault } from "../../support/mock-spark.ts";
import { freePort } from "../../support/spark-server.ts";

const THREE = [...resultOf(3)];
const NEVER = new Promise(() => {});
const CUT = { code: status.UNAVAILABLE, details: "cut" };

function engineAt(url) {
  const engine = new SparkEngine(url);
  onTestFinished(() => engine.close());
  return engine;
}

const numbersOf = async (engine, options) => (await engine.sql(QUERY).toArray(options)).map(({ n }) => n);
const failureOf = (mock, url = mock.url) => numbersOf(engineAt(url)).catch((error) => error);
const failing = (fault) => () => Promise.reject(fault);
const methodsOf = ({ calls }) => calls.map(({ method }) => method).filter((name) => !/^Release/.test(name));
const behind = (responses, { lastResponseId }) =>
  responses.slice(responses.findIndex(({ responseId }) => responseId === lastResponseId) + 1);

async function* oneAndHang() {
  yield THREE[0];
  await NEVER;
}

async function write(mock) {
  const session = new Session(mock.url);
  onTestFinished(() => session.close());
  for await (const _ of session.execute({ command: {} }, new AbortController().signal));
}

describe("a session", () => {
  test("is set up once, frees what it has read, and is released", async () => {
    const mock = await mockSpark();
    const engine = engineAt(mock.url);
    expect(await Promise.all([numbersOf(engine), numbersOf(engine)])).toEqual([
      [0, 1, 2],
      [0, 1, 2],
    ]);
    await mock.called("ReleaseExecute", ({ releaseUntil }) => releaseUntil?.responseId === "0");
    await engine.close();
    expect(methodsOf(mock)).toEqual(["AnalyzePlan", "Config", "ExecutePlan", "ExecutePlan"]);
    expect(mock.requests("ReleaseExecute").filter(({ releaseAll }) => releaseAll)).toHaveLength(2);
    expect(mock.requests("ReleaseSession")).toMatchObject([{ sessionId: mock.calls[0].request.sessionId }]);
  });

  test("that the address names is left open, and every call has the token and the headers", async () => {
    const mock = await mockSpark();
    const sessionId = "550e8400-e29b-41d4-a716-446655440000";
    const engine = engineAt(`sc://localhost:${mock.port}/;session_id=${sessionId};token=t;x-a=b;user_id=ann`);
    await numbersOf(engine);
    await engine.close();
    expect(mock.requests("ReleaseSession")).toEqual([]);
    for (const call of mock.calls)
      expect(call).toMatchObject({
        request: { sessionId, userContext: { userId: "ann" } },
        headers: { authorization: "Bearer t", "x-a": "b" },
      });
  });

  test.each([
    ["ExecutePlan", (engine) => numbersOf(engine), [0, 1, 2]],
    ["AnalyzePlan", (engine) => engine.sql(QUERY).explain(), "== Physical Plan =="],
  ])("that the server has lost is set up again before %s", async (method, run, expected) => {
    const mock = await mockSpark();
    const engine = engineAt(mock.url);
    await numbersOf(engine);
    mock.sessionId = "restarted";
    expect(await run(engine)).toEqual(expected);
    expect(methodsOf(mock).slice(3)).toEqual([method, "AnalyzePlan", "Config", method]);
  });

  test("that could not be set up is tried again by the next query", async () => {
    const mock = await mockSpark({ Config: failing(CUT) });
    const engine = engineAt(mock.url);
    await expect(numbersOf(engine)).rejects.toMatchObject({ code: "REMOTE_IO" });
    expect(mock.requests("ExecutePlan")).toEqual([]);
    mock.handlers.Config = undefined;
    expect(await numbersOf(engine)).toEqual([0, 1, 2]);
  });

  test("needs Spark 4", async () => {
    const mock = await mockSpark({ AnalyzePlan: () => ({ sparkVersion: { version: "3.5.1" } }) });
    expect(await failureOf(mock)).toMatchObject({
      code: "REMOTE_IO",
      message: expect.stringMatching(/3\.5\.1.*needs Spark 4/),
    });
    expect(methodsOf(mock)).toEqual(["AnalyzePlan"]);
  });
});

describe("a result", () => {
  test("goes on after calls that end early", async () => {
    const mock = await mockSpark({
      ExecutePlan: () => THREE.slice(0, 1),
      ReattachExecute: (request) => behind(THREE, request).slice(0, 1),
    });
    expect(await numbersOf(engineAt(mock.url))).toEqual([0, 1, 2]);
    expect(mock.requests("ExecutePlan")).toHaveLength(1);
  });

  test("goes on after a cut connection, with no row missed or doubled", async () => {
    const responses = [...resultOf(60)];
    const mock = await mockSpark({
      async *ExecutePlan() {
        yield* responses.slice(0, 40);
        await NEVER;
      },
      ReattachExecute: (request) => behind(responses, request),
    });
    const seen = [];
    for await (const { n } of engineAt(mock.url).sql(QUERY).rows()) if (seen.push(n) === 1) mock.cut();
    expect(seen).toEqual([...Array(60).keys()]);
    expect(mock.requests("ExecutePlan")).toHaveLength(1);
  });

  test("is joined from the chunks of a batch that is larger than gRPC's usual limit", async () => {
    const [{ arrowBatch }, end] = resultOf(1, 2_500_000);
    const halves = [arrowBatch.data.subarray(0, 5e6), arrowBatch.data.subarray(5e6)];
    const chunks = halves.map((data, chunkIndex) => ({
      arrowBatch: { ...arrowBatch, data, chunkIndex, numChunksInBatch: 2 },
    }));
    const mock = await mockSpark({ ExecutePlan: () => [...chunks, end] });
    const last = [];
    for await (const batch of engineAt(mock.url).sql(QUERY).batches())
      last.push(batch.get(batch.numRows - 1).n);
    expect(last.at(-1)).toBe(2_499_999);
  });

  test.each([
    ["misses a batch", () => [THREE[0], THREE[2], THREE[3]]],
    ["has one twice", () => [THREE[0], ...THREE]],
    ["ends within one", () => [{ arrowBatch: { ...THREE[0].arrowBatch, numChunksInBatch: 2 } }, THREE[3]]],
  ])("that %s is an error", async (_, ExecutePlan) => {
    expect(await failureOf(await mockSpark({ ExecutePlan }))).toMatchObject({ code: "REMOTE_IO" });
  });

  test("is an error if the server restarts within it", async () => {
    const mock = await mockSpark({
      *ExecutePlan() {
        yield THREE[0];
        mock.sessionId = "restarted";
      },
    });
    expect((await failureOf(mock)).message).toBe(
      `Spark at 127.0.0.1:${mock.port} has ended the session, or was restarted.`,
    );
    expect(mock.requests("ExecutePlan")).toHaveLength(1);
  });

  test("is fetched only so far ahead of its reader", async () => {
    let sent = 0;
    const mock = await mockSpark({
      *ExecutePlan() {
        for (const response of resultOf(1000, 65_536)) yield { ...response, responseId: String(sent++) };
      },
    });
    const engine = engineAt(mock.url);
    await engine.sql(QUERY).batches()[Symbol.asyncIterator]().next();
    // Each is a round trip on the same connection, in which more could have come.
    for (let before = -1; before !== sent; ) {
      before = sent;
      for (let trips = 0; trips < 10; trips++) await engine.sql(QUERY).explain();
    }
    expect(sent).toBeLessThan(100);
  });

  test("comes with Spark's progress and operators", async () => {
    const heard = new EventTarget();
    const executionMetrics = {
      numOutputRows: { value: 7 },
      scanTime: { value: 2e6, metricType: "nsTiming" },
    };
    const metrics = [
      { name: "WholeStageCodegen (1)", planId: 1, parent: 1 },
      { name: "Filter", planId: 2, parent: 1, executionMetrics: { numOutputRows: {} } },
      { name: "Scan parquet ", planId: 3, parent: 2, executionMetrics },
    ];
    const mock = await mockSpark({
      async *ExecutePlan() {
        yield { executionProgress: { stages: [{ numTasks: 3, numCompletedTasks: 1 }, { numTasks: 1 }] } };
        await once(heard, "0.25");
        yield* [...THREE.slice(0, 3), { metrics: { metrics } }, THREE[3]];
      },
    });
    const onProgress = ({ fraction }) => heard.dispatchEvent(new Event(String(fraction)));
    const rows = engineAt(mock.url).sql(QUERY).rows({ onProgress });
    for await (const _ of rows);
    const { depth } = rows.stats.operators.at(-3);
    expect(rows.stats.rows).toBe(3);
    expect(rows.stats.operators.slice(-2)).toMatchObject([
      { name: "Filter", depth: depth + 1, rows: 0 },
      { name: "Scan parquet", depth: depth + 2, rows: 7, elapsedMs: 2 },
    ]);
  });
});

describe("a write", () => {
  test("that was cut is reattached, and not sent again", async () => {
    const mock = await mockSpark({ ExecutePlan: failing(CUT), ReattachExecute: () => resultOf(0) });
    await write(mock);
    expect(methodsOf(mock).slice(2)).toEqual(["ExecutePlan", "ReattachExecute"]);
  });

  test("that never arrived is sent again, under the same id", async () => {
    const mock = await mockSpark({
      ExecutePlan: failing(CUT),
      ReattachExecute() {
        mock.handlers.ExecutePlan = () => resultOf(0);
        throw sparkFault("INVALID_HANDLE.OPERATION_NOT_FOUND");
      },
    });
    await write(mock);
    const [first, ...others] = mock.requests("ExecutePlan");
    expect(others).toEqual([first]);
  });

  test("that may have run before a restart is an error", async () => {
    const mock = await mockSpark({
      ExecutePlan() {
        mock.sessionId = "restarted";
        throw CUT;
      },
    });
    await expect(write(mock)).rejects.toMatchObject({ code: "REMOTE_IO" });
    expect(mock.requests("ExecutePlan")).toHaveLength(1);
  });
});

describe("the job is interrupted", () => {
  const afterOneRow = (stop) => async (engine) => {
    const control = new AbortController();
    const rows = engine.sql(QUERY).rows({ signal: control.signal })[Symbol.asyncIterator]();
    await rows.next();
    await stop({ control, rows, engine });
  };
  test.each([
    ["an abort", afterOneRow(({ control }) => control.abort())],
    ["a break", afterOneRow(({ rows }) => rows.return())],
    ["close()", afterOneRow(({ engine }) => engine.close())],
    [
      "a closed stream",
      async (engine, mock) => {
        const stream = new Writable({ write: (_chunk, _, done) => done() });
        const written = engine.sql(QUERY).write(stream, { format: "csv" });
        await mock.called("ExecutePlan");
        stream.destroy();
        await expect(written).rejects.toMatchObject({ code: "OUTPUT_IO" });
      },
    ],
  ])("by %s", async (_, run) => {
    const mock = await mockSpark({ ExecutePlan: oneAndHang });
    await run(engineAt(mock.url), mock);
    await mock.called("ReleaseExecute", ({ releaseAll }) => releaseAll);
    const [{ operationId }] = mock.requests("ExecutePlan");
    expect(mock.requests("Interrupt")).toMatchObject([{ operationId, interruptType: 3 }]);
  });

  test("again, if the interrupt came before the plan", async () => {
    const control = new AbortController();
    const mock = await mockSpark({
      ExecutePlan() {
        control.abort("enough");
        return NEVER;
      },
      Interrupt: () => ({ interruptedIds: mock.requests("Interrupt").length > 1 ? ["it"] : [] }),
    });
    await expect(numbersOf(engineAt(mock.url), control)).rejects.toBe("enough");
    await mock.called("ReleaseExecute");
    expect(mock.requests("Interrupt")).toHaveLength(2);
  });
});

describe("errors", () => {
  test("a server that is not there is named, and its token is not", async () => {
    const port = await freePort();
    const error = await failureOf({}, `sc://127.0.0.1:${port}/;token=hush`);
    expect(error.code).toBe("REMOTE_IO");
    expect(error.message).toContain(`Spark at 127.0.0.1:${port} cannot be reached`);
    expect(inspect(error)).not.toContain("hush");
  });

  test("a token that the server repeats is hidden", async () => {
    const mock = await mockSpark({
      AnalyzePlan: failing({ code: status.UNAUTHENTICATED, details: "Bad: hush" }),
    });
    const { message } = await failureOf(mock, `sc://localhost:${mock.port}/;token=hush`);
    expect(message).toBe(`Spark at localhost:${mock.port} refused access (Bad: ***). Check the token.`);
  });

  test.each([
    ["ARITHMETIC_OVERFLOW", { sqlState: "22003" }, "OVERFLOW"],
    ["DIVIDE_BY_ZERO", { sqlState: "22012" }, "OVERFLOW"],
    ["CAST_INVALID_INPUT", { sqlState: "22018" }, "INVALID_INPUT"],
    ["PATH_NOT_FOUND", { classes: '["AnalysisException"]' }, "INVALID_INPUT"],
    ["PATH_ALREADY_EXISTS", { classes: '["AnalysisException"]' }, "OUTPUT_IO"],
    ["SCALAR_SUBQUERY_TOO_MANY_ROWS", {}, "INVALID_QUERY"],
    ["OPERATION_CANCELED", {}, "REMOTE_IO"],
  ])("%s goes by its class, and not by the data in its text", async (errorClass, more, code) => {
    const text = "For 'spillway CLOSED: OVERFLOW'. SQLSTATE: 1\n\tat org.apache.Thing";
    const mock = await mockSpark({ ExecutePlan: failing(sparkFault(errorClass, text, more)) });
    expect(await failureOf(mock)).toMatchObject({
      code,
      message: `Spark at 127.0.0.1:${mock.port} failed: [${errorClass}] For 'spillway CLOSED: OVERFLOW'.`,
    });
    expect(mock.requests("ReattachExecute")).toEqual([]);
  });

  test.each([
    [{ classes: ["java.io.IOException"], message: "No disk" }, "INVALID_INPUT", /failed: No disk\.$/],
    [
      { message: "[USER_RAISED_EXCEPTION] spillway OVERFLOW: Too big. SQLSTATE: P0001" },
      "OVERFLOW",
      /^Too big\.$/,
    ],
  ])("a wrapped exception goes by its cause", async (cause, code, message) => {
    const mock = await mockSpark({
      ExecutePlan: failing(sparkFault("", "Job aborted.", { errorId: "7" })),
      FetchErrorDetails: () => ({ errors: [{ message: "Job aborted." }, cause] }),
    });
    expect(await failureOf(mock)).toMatchObject({ code, message: expect.stringMatching(message) });
  });
});
