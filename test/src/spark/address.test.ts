import { expect, test } from "vitest";
import { parseAddress } from "../../../src/spark/client/address.ts";

const SESSION = "550e8400-e29b-41d4-a716-446655440000";

test.each([
  ["sc://host", { endpoint: "host:15002", usesTls: false, headers: {}, userId: "spillway" }],
  ["sc://unix:80/", { endpoint: "unix:80" }],
  ["sc://[::1]:7/;use_ssl=TRUE", { endpoint: "[::1]:7", usesTls: true }],
  ["sc://host/;token=a%3Bb==", { usesTls: true, headers: { authorization: "Bearer a;b==" } }],
  ["sc://host/;token=a;use_ssl=false", { usesTls: true }],
  ["sc://localhost/;token=a", { usesTls: false }],
  ["sc://localhost/;token=a;use_ssl=true", { usesTls: true }],
  [
    `sc://host/;user_id=%C3%A9;user_agent=app;session_id=${SESSION};X-Cluster=7;`,
    { userId: "é", userAgent: "app", sessionId: SESSION, headers: { "x-cluster": "7" } },
  ],
])("%s", (text, expected) => {
  const address = parseAddress(text, {});
  expect(address).toEqual({ ...address, ...expected });
});

test("the environment gives a token and a user, unless the address does", () => {
  const env = { SPARK_CONNECT_AUTHENTICATE_TOKEN: "e", USER: "ann" };
  expect(parseAddress("sc://host", env)).toMatchObject({ token: "e", usesTls: true, userId: "ann" });
  expect(parseAddress("sc://host/;token=a;user_id=bo", env)).toMatchObject({ token: "a", userId: "bo" });
});

test.each([
  undefined,
  "host:15002",
  "https://host/;token=hush",
  "sc:///;token=hush",
  "sc://host;token=hush",
  "sc://host/?token=hush",
  "sc://host/hush",
  "sc://me:hush@host",
  "sc://host:0",
  "sc://host:65536",
  "sc://[1:2]",
  "sc://host/;hush",
  "sc://host/;token=",
  "sc://host/;token=hush%",
  "sc://host/;token=hush%0A",
  "sc://host/;key-bin=hush",
  "sc://host/;use_ssl=yes",
  "sc://host/;session_id=hush",
])("%s is refused, and not shown", (text) => {
  expect(() => parseAddress(text, {})).toThrow(
    expect.objectContaining({ code: "INVALID_QUERY", message: expect.not.stringContaining("hush") }),
  );
});
