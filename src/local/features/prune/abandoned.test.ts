import { expect, test } from "vitest";
import { clusterLabels, LABEL } from "../../../base/labels.js";
import { abandonedAmong } from "./abandoned.js";
import { leftoversAmong } from "./leftovers.js";

const [OLD, SINCE, NEW] = [1000, 2000, 3000];
const container = (name, labels, at, state = "running") => ({
  id: name,
  name,
  state,
  labels,
  addresses: {},
  startedAt: at && new Date(at).toISOString(),
});
const part = (at) => container("etcd", { [LABEL.plane]: "p", [LABEL.part]: "etcd" }, at);
const node = (plane, at) =>
  container("node", clusterLabels({ id: "c", plane, name: "a", namespace: "default" }, "worker"), at);
const job = (state) => container("job", {}, OLD, state);

test.each([
  ["an old plane goes with its cluster", [part(OLD), node("p", OLD)], { at: OLD }, ["p", "c"]],
  ["…though its containers have restarted", [part(NEW), node("p", NEW)], { at: OLD }, ["p", "c"]],
  ["…and with what its management cluster made", [part(OLD), node("p.uid", OLD)], { at: OLD }, ["p", "c"]],
  ["one that was used lately stays", [part(OLD), node("p", OLD)], { at: NEW }, []],
  [
    "one whose job runs stays",
    [part(OLD), node("p", OLD), job("running")],
    { at: OLD, container: "job" },
    [],
  ],
  ["one whose job has ended goes", [part(OLD), job("exited")], { at: OLD, container: "job" }, ["p"]],
  ["with no note, its newest container counts", [part(OLD), node("p", NEW)], undefined, []],
  ["…and if that is old it goes", [part(OLD), node("p", OLD)], undefined, ["p", "c"]],
  ["one that is being made stays", [part(undefined)], undefined, []],
  ["a cluster whose plane is gone goes", [node("gone", OLD)], undefined, ["c"]],
  ["one that our plane made stays", [node("own.uid", OLD)], undefined, []],
  ["one of another management cluster stays", [node(undefined, OLD)], undefined, []],
  ["an old helper goes", [container("helper", { [LABEL.format]: "1" }, OLD)], undefined, ["helper"]],
  ["a new one stays", [container("helper", { [LABEL.format]: "1" }, NEW)], undefined, []],
])("%s", (_, containers, use, expected) => {
  const leftovers = leftoversAmong(
    containers.filter(({ name }) => name !== "job"),
    "own",
    [],
  );
  const evidence = { containers, uses: new Map([["p", use]]), own: "own", since: SINCE };
  expect(abandonedAmong(leftovers, evidence).map(({ id }) => id)).toEqual(expected);
});
