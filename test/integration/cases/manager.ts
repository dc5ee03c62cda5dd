import { get } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { DOCKER_CLUSTERS, DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { sleep } from "../../../src/base/context.js";
import { resource } from "../../../src/base/objects.js";
import { LEASES } from "../../../src/kube/builtins.js";
import { until } from "../../support/context.js";
import { FakeEngine } from "../../support/fake-images.js";
import type { HostPlane } from "../../support/host-plane.js";
import { freePort } from "../../support/http.js";
import { Stage } from "../../support/stage.js";

export function managerCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  /** Another manager, for a namespace that holds nothing. */
  function standby(args: string[], runtime = new FakeEngine()) {
    const manager = plane.runManager(["--webhook-port=0", "--namespace=capd-system", ...args], runtime);
    onTestFinished(() => manager.stop().catch(() => {}));
    return manager;
  }

  test("a manager that restarts, then resyncs, writes nothing and reloads nothing", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("a", { controlPlane: true });
    await stage.ready("a");
    await sleep(2000, ctx);
    const state = async () => ({
      versions: [...(await stage.list(DOCKER_CLUSTERS)), ...(await stage.list(DOCKER_MACHINES))].map(
        ({ metadata }) => metadata.resourceVersion,
      ),
      loads: engine.loaded.get(`${stage.name}-lb`).length,
      events: (await stage.events()).length,
    });
    const before = await state();

    await plane.stopManager();
    const calls: string[] = [];
    engine.before = (method, container) => {
      if (container.startsWith(stage.name)) calls.push(`${method} ${container}`);
    };
    await plane.restartManager([`--namespace=${stage.namespace}`, "--sync-period=100ms"]);
    onTestFinished(() => plane.restartManager());
    await until(() => expect(calls).toContain(`exec ${name}`));
    await sleep(500, ctx);
    calls.length = 0;
    await sleep(1000, ctx);
    expect(calls).toEqual([]);
    expect(await state()).toEqual(before);
  });

  test("with --namespace and --watch-filter, objects elsewhere or without the label are not touched", async () => {
    const [stage, elsewhere] = [await Stage.open(plane), await Stage.open(plane)];
    await plane.restartManager([`--namespace=${stage.namespace}`, "--watch-filter=mine"]);
    onTestFinished(() => plane.restartManager());
    const labelled = (filter) => ({ metadata: { labels: { "cluster.x-k8s.io/watch-filter": filter } } });
    await until(() => elsewhere.cluster({ infra: labelled("mine") }));
    await stage.cluster({ infra: labelled("mine") });
    await stage.machine("none");
    await stage.machine("other", { infra: labelled("theirs") });
    const name = await stage.machine("mine", { infra: labelled("mine") });
    await stage.ready("mine");

    await until(async () => {
      const ignored = [
        await stage.get(DOCKER_MACHINES, "none"),
        await stage.get(DOCKER_MACHINES, "other"),
        await elsewhere.get(DOCKER_CLUSTERS, elsewhere.name),
      ];
      for (const { metadata, status } of ignored)
        expect([metadata.ownerReferences?.length, metadata.finalizers, status]).toEqual([
          1,
          undefined,
          undefined,
        ]);
    });
    expect((await stage.containers()).map((container) => container.name).toSorted()).toEqual([
      `${stage.name}-lb`,
      name,
    ]);
    expect(await elsewhere.containers()).toEqual([]);
  });

  test("only the holder of the Lease reconciles, and it hands over when it stops", async () => {
    const flags = ["--leader-elect", "--leader-elect-lease-duration=1h", "--leader-elect-retry-period=100ms"];
    const leading = new Set<string>();
    const engineOf = (name: string) =>
      Object.assign(new FakeEngine(), { before: () => void leading.add(name) });
    const first = standby(flags, engineOf("first"));
    await until(() => expect([...leading]).toEqual(["first"]));
    standby(flags, engineOf("second"));
    await sleep(600, ctx);
    expect([...leading]).toEqual(["first"]);
    await first.stop();
    await until(() => expect([...leading]).toEqual(["first", "second"]));
  });

  test("a leader whose Lease is taken stops, and a Lease that is not renewed is taken", async () => {
    const name = { name: "controller-leader-election-capd", namespace: "capd-system" };
    const flags = ["--leader-elect", "--leader-elect-renew-deadline=1s", "--leader-elect-retry-period=100ms"];
    const holder = async () => (await plane.client.get(LEASES, name, ctx))?.spec.holderIdentity;
    const failure = standby(flags).done.catch((error) => error);
    await until(async () => expect(await holder()).toBeTruthy());
    const spec = { holderIdentity: "usurper", leaseDurationSeconds: 3 };
    await until(async () =>
      plane.client.patch(LEASES, await plane.client.get(LEASES, name, ctx), { spec }, ctx),
    );
    expect((await failure).message).toContain("lost the leader's Lease");
    expect(await holder()).toBe("usurper");
    standby(flags);
    await until(async () => expect(await holder()).toMatch(/_[0-9a-f]{16}$/));
  });

  test("health is open to all, and metrics only to those whom RBAC allows", async () => {
    const [health, metrics] = [await freePort(), await freePort()];
    standby([`--health-addr=127.0.0.1:${health}`, `--diagnostics-address=127.0.0.1:${metrics}`]);
    await until(async () => expect((await fetch(`http://127.0.0.1:${health}/readyz`)).status).toBe(200));
    const scrape = (token?: string) =>
      new Promise((resolve, reject) => {
        const options = {
          rejectUnauthorized: false,
          agent: false,
          headers: token ? { authorization: `Bearer ${token}` } : {},
        };
        get(`https://127.0.0.1:${metrics}/metrics`, options, (response) => {
          resolve(
            response.toArray().then((chunks) => ({ status: response.statusCode, body: chunks.join("") })),
          );
        }).on("error", reject);
      });
    expect(await scrape()).toMatchObject({ status: 401 });
    expect(await scrape("made-up")).toMatchObject({ status: 401 });
    expect(await scrape(plane.managerAccess.token)).toMatchObject({ status: 403 });

    const rbac = "rbac.authorization.k8s.io";
    const metadata = { name: "scraper" };
    await plane.client.create(
      resource(`${rbac}/v1`, "ClusterRole"),
      { metadata, rules: [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }] },
      ctx,
    );
    const subjects = [{ kind: "ServiceAccount", name: "capd-manager", namespace: "capd-system" }];
    const binding = { metadata, subjects, roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "scraper" } };
    await plane.client.create(resource(`${rbac}/v1`, "ClusterRoleBinding"), binding, ctx);
    await until(async () =>
      expect(await scrape(plane.managerAccess.token)).toEqual({
        status: 200,
        body: expect.stringContaining("capd_engine_up 1"),
      }),
    );
  });
}
