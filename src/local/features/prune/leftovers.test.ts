import { expect, test } from "vitest";
import { DOCKER_CLUSTERS } from "../../../api/kinds.js";
import { OURS } from "../../../api/names.js";
import { clusterLabels, LABEL } from "../../../base/labels.js";
import { leftoversAmong } from "./leftovers.js";

const node = (name, id, plane, state = "running") => ({
  name,
  state,
  addresses: {},
  labels: clusterLabels({ id, plane, name: "a", namespace: "team" }, "worker"),
});
const part = (plane) => ({
  name: `${plane}-etcd`,
  state: "running",
  labels: { [LABEL.plane]: plane, [LABEL.part]: "etcd" },
});
const holding = (id) => ({ ...DOCKER_CLUSTERS, metadata: { name: id, annotations: { [OURS.id]: id } } });

test("N2: what our plane does not hold is listed by id, whoever made it, with who may still want it", () => {
  const containers = [
    part("ours"),
    part("other"),
    node("held", "1", "ours"),
    node("moved-here", "2", "other"),
    node("a-1", "3", "gone"),
    node("a-2", "3", "gone", "exited"),
    node("b", "4", "other"),
    node("c", "5", "ours"),
    node("d", "6", "ours.uid"),
    { name: "probe", state: "exited", labels: {} },
  ];
  const found = leftoversAmong(containers, "ours", [holding("1"), holding("2")]);
  expect(found[0]).toMatchObject({ kind: "cluster", name: "team/a", containers: ["a-1", "a-2"], running: 1 });
  expect(found.map(({ id, note }) => `${id}: ${note}`)).toEqual([
    "3: Made by the plane gone, which is gone",
    "4: Made by the plane other, which may still hold it",
    "5: Made by this plane, and lost or moved to another",
    "6: Made by a management cluster, which may still hold it",
    "other: Another CAPD_HOME's, which may still use it",
    "probe: Left by a command that was cut off",
  ]);
});
