import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { connectCluster } from "../../src/testing/index.js";
import { hasEngine } from "../support/engine.js";
import { User } from "../support/user.js";

describe.skipIf(!hasEngine)("clusters with another network than the usual", () => {
  let user: User;
  beforeAll(() => void (user = new User()));
  afterEach(() => user.capd("down"));
  afterAll(() => user.leave());

  async function kind(networking: string) {
    const text = `kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nname: capd\nnetworking: ${networking}\n`;
    await user.capd("up", "--config", user.write("kind.yaml", text));
    return connectCluster("capd", { home: user.env.CAPD_HOME });
  }

  test("kind's IPv6 family gives Services of that family, which serve", async () => {
    await using cluster = await kind("{ipFamily: ipv6}");
    expect(await cluster.list({ kind: "Service" })).toMatchObject([{ spec: { ipFamilies: ["IPv6"] } }]);
    const pods = await cluster.waitFor({
      kind: "Pod",
      namespace: "kube-system",
      labelSelector: "k8s-app=kube-dns",
    });
    expect(pods[0].status.podIP).toContain(":");
  });

  test("with no kube-proxy and no pod network, `up` waits for neither", async () => {
    await using cluster = await kind("{disableDefaultCNI: true, kubeProxyMode: none}");
    expect(await cluster.list({ kind: "DaemonSet", namespace: "*" })).toEqual([]);
    expect(await (await user.api()).size()).toEqual({ controlPlanes: 0, workers: 0, notReady: 1 });
  });

  test("a pod network whose Pod cannot start ends `up`, and is named", async () => {
    const labels = { app: "net" };
    const containers = [{ name: "net", image: "absent.invalid/net:1", imagePullPolicy: "Never" }];
    const spec = { hostNetwork: true, tolerations: [{ operator: "Exists" }], containers };
    const daemonSet = {
      apiVersion: "apps/v1",
      kind: "DaemonSet",
      metadata: { name: "net", namespace: "kube-system" },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    };
    expect(
      await user.start("up", "--cni", user.write("cni.json", JSON.stringify(daemonSet))).done,
    ).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /does not serve:\n {2}the Pod kube-system\/net-\w+ is not Ready: .*ErrImageNeverPull/,
      ),
    });
  });
});
