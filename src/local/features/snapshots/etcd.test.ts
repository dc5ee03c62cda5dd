import { expect, test } from "vitest";
import { testContext } from "../../../../test/support/context.js";
import { CapdError } from "../../../base/errors.js";
import { Etcd } from "./etcd.js";

const KEYS = Array.from({ length: 700 }, (_, index) => `/registry/${1000 + index}`);

/** Behind an engine that passes on no page of more than `most` keys. Each call finds a later revision. */
function etcdOf(most: number) {
  const revisions = [];
  const exec = async (_, { stdin }) => {
    const { key, limit, revision } = JSON.parse(stdin);
    const rest = KEYS.filter((each) => each >= atob(key));
    const kvs = rest.slice(0, limit).map((each) => ({ key: btoa(each), value: "", create_revision: "1" }));
    if (kvs.length > most) throw new CapdError("OutputTooLarge", "too much");
    const header = { revision: String(revisions.push(revision)) };
    return { exitCode: 0, stdout: JSON.stringify({ header, kvs, more: rest.length > limit }) };
  };
  return { etcd: new Etcd({ exec }, "node"), revisions };
}

test.each([500, 40, 1])(
  "every key is read at one revision, where %i fit into an exec's output",
  async (most) => {
    const { etcd, revisions } = etcdOf(most);
    const { revision, entries } = await etcd.read(testContext());
    expect([revision, [...entries.keys()]]).toEqual([1, KEYS]);
    expect(new Set(revisions.slice(1))).toEqual(new Set(["1"]));
  },
);

test("a single key that does not fit is an error", async () => {
  await expect(etcdOf(0).etcd.read(testContext())).rejects.toMatchObject({ code: "OutputTooLarge" });
});
