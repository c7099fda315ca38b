import { expect, test } from "vitest";
import { checkPath } from "../../../src/spark/read/cluster.ts";
import { targetOf } from "../../../src/spark/write/write-folder.ts";

test.each(["sftp://me:secret@host/a.odd", "s3a://key:a/secret@bucket/../a.csv"])(
  "the password in %s is refused, and not shown",
  (path) => {
    for (const use of [checkPath, targetOf]) expect(() => use(path, {})).toThrow(/^(?!.*secret).*a password/);
  },
);

test.each(["abfss://box@account/a:b@c", "hdfs://host:8020/me@home", "hdfs://[::1]:8020/me@home"])(
  "%s has no password",
  (path) => expect(() => checkPath(path)).not.toThrow(),
);
