import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { CLUSTERS } from "../../../src/api/core.js";
import { OURS } from "../../../src/api/names.js";
import { CONFIG_MAPS } from "../../../src/kube/builtins.js";
import { Informer } from "../../../src/kube/informer.js";
import { testContext, until } from "../../support/context.js";

const definition = (plural: string, kind: string) => `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: ${plural}.capd.test }
spec:
  group: capd.test
  scope: Namespaced
  names: { plural: ${plural}, kind: ${kind} }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
`;

/** One story, in order, on a real etcd, API server, controller manager and scheduler. */
export function snapshotCases({ plane, workload, capd, nodes }) {
  const { ctx } = plane;
  const kubectl = (line: string) => workload.kubectl(...line.split(" "));
  const cluster = () => plane.client.get(CLUSTERS, { name: "capd", namespace: "default" }, ctx);
  const path = join(capd.home, "snapshots/capd_default/default.json");
  async function apply(text: string) {
    writeFileSync(join(capd.home, "apply.yaml"), text);
    await until(() => kubectl(`apply -f ${capd.home}/apply.yaml`));
  }
  const contents = () =>
    kubectl(
      "get namespaces,configmaps,deployments,pods,services,crds,apples -A -o custom-columns=:.kind,:.metadata.name,:.metadata.uid,:.data.n,:.spec.replicas",
    );

  beforeAll(() => capd.run("up --workers 1"));

  test("a restore undoes what was made, changed and deleted, and watches and controllers follow", async () => {
    expect(await capd.refused("restore")).toContain("the cluster capd has no snapshot default");
    for (const name of ["changed", "deleted", "remade"])
      await kubectl(`create configmap ${name} --from-literal=n=1`);
    // More than one page and one batch.
    for (let n = 0; n < 600; n++)
      await workload.client.create(
        CONFIG_MAPS,
        { metadata: { name: `many-${n}`, namespace: "default", labels: { many: "" } } },
        ctx,
      );
    await kubectl("create deployment web --image=web --replicas=2");
    await apply(definition("apples", "Apple"));
    await apply("{ apiVersion: capd.test/v1, kind: Apple, metadata: { name: red } }");
    await kubectl("rollout status deployment/web");
    const before = await contents();
    expect((await capd.json("snapshot")).objects).toBeGreaterThan(600);
    expect(statSync(path).mode & 0o777).toBe(0o600);

    await kubectl('patch configmap changed -p {"data":{"n":"2"}}');
    await kubectl("delete configmap deleted remade");
    await workload.client.transport.text(
      { method: "DELETE", path: "/api/v1/namespaces/default/configmaps", query: { labelSelector: "many" } },
      ctx,
    );
    await kubectl("create configmap remade --from-literal=n=2");
    await kubectl("create namespace later");
    await kubectl("create service clusterip later --tcp=80 -n later");
    await kubectl("delete crd apples.capd.test");
    await apply(definition("pears", "Pear"));
    await apply(
      "{ apiVersion: capd.test/v1, kind: Pear, metadata: { name: green, finalizers: [capd.test/hold] } }",
    );
    await kubectl("delete pods -l app=web");
    await kubectl("scale deployment web --replicas=3");
    await kubectl("rollout status deployment/web");
    const watch = new Informer(workload.client, CONFIG_MAPS, { namespace: "default" });
    await watch.start(testContext());
    const remade = [];
    watch.onChange(({ object, after }) => object.metadata.name === "remade" && remade.push(after?.data.n));

    await capd.run("restore");
    expect(await contents()).toBe(before);
    expect([remade, watch.get("default/changed").data, watch.list().length, watch.error]).toEqual([
      [undefined, "1"],
      { n: "1" },
      604,
      undefined,
    ]);
    const { spec, metadata } = await cluster();
    expect([spec.paused, metadata.annotations[OURS.restoring]]).toEqual([undefined, undefined]);
    await kubectl("scale deployment web --replicas=4");
    await kubectl("rollout status deployment/web");
    await apply(definition("pears", "Pear"));
    await until(async () => expect(await kubectl("get pears -o name")).toBe(""));
    await capd.run("restore");
    expect(await contents()).toBe(before);
  });

  test("a restore that is not in step says what is missing", async () => {
    nodes.strayPods = [{ metadata: { uid: "1", namespace: "default", name: "stray" } }];
    onTestFinished(() => void (nodes.strayPods = []));
    expect(await capd.refused("restore --wait 10s")).toMatch(
      /is restored, but not in step after 10s:\n.*has yet to stop the Pod default\/stray/,
    );
    expect((await cluster()).spec.paused).toBeUndefined();
  });

  test("a restore that was killed is finished by the next, and a pause of the user's is respected", async () => {
    const mark = (restoring) =>
      until(async () =>
        plane.client.patch(
          CLUSTERS,
          await cluster(),
          { metadata: { annotations: { [OURS.restoring]: restoring } }, spec: { paused: true } },
          ctx,
        ),
      );
    await mark(null);
    expect(await capd.refused("restore")).toContain("the cluster capd is paused");
    await mark("default");
    await workload.stopControllers();
    await capd.run("restore");
    await until(async () => expect((await capd.json("status")).state).toBe("Ready"));
  });

  test("other Machines, a damaged file and a newer one are refused, and `down` takes the snapshots along", async () => {
    await kubectl("delete deployment web");
    await kubectl("create configmap stays");
    await capd.run("scale --workers 2");
    expect(await capd.refused("restore")).toMatch(
      /the Machines have changed since the snapshot default: capd-worker-\S+ is new/,
    );
    expect(await capd.refused("restore --snapshot other")).toContain("Its snapshots are: default.");
    writeFileSync(path, readFileSync(path, "utf8").replace('"format":1', '"format":2'));
    expect(await capd.refused("restore")).toContain("was written by a newer capd");
    writeFileSync(path, "{");
    expect(await capd.refused("restore")).toContain("is damaged");
    expect(await kubectl("get configmap stays -o name")).toBe("configmap/stays\n");
    await capd.run("down");
    expect(existsSync(path)).toBe(false);
  });
}
