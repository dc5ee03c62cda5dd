import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { OURS } from "../../src/api/names.js";
import { startCluster, withCluster } from "../../src/testing/index.js";
import { hasEngine, TOOLS_IMAGE } from "../support/engine.js";
import { User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";

/** What release 0.1.0 marked a reused cluster with that had the name `kept` and no other option. */
const RELEASED_MARK = "5c96c0fd7dc9db3b";

describe.skipIf(!hasEngine)("older versions of Kubernetes", () => {
  let user: User, home: string;
  beforeAll(async () => {
    user = new User();
    home = user.env.CAPD_HOME;
    await user.capd("up", "--plane-only");
  });
  afterAll(() => user.leave());

  test.each(["v1.32.2", "v1.33.4"])("an application answers on %s", (version) =>
    withCluster({ home, version, workers: 1, images: [TOOLS_IMAGE] }, async (cluster) => {
      const nodes = await (await user.api(cluster.name)).list("/api/v1/nodes");
      expect(nodes.map(({ status }) => status.nodeInfo.kubeletVersion.slice(0, version.length))).toEqual([
        version,
        version,
      ]);
      await cluster.apply(website("site"));
      expect(await pageAt((await cluster.service("site")).url)).toBe("site");
    }),
  );

  test("a cluster that is reused keeps the version that was the default when it was made", async () => {
    const options = { home, name: "kept", reuse: true };
    const old = await startCluster({ ...options, version: "v1.33.4" });
    await old.stop();
    const plane = await user.planeKubeconfig();
    await user.shell(
      `kubectl --kubeconfig ${plane} annotate --overwrite cluster kept ${OURS.reuse}=${RELEASED_MARK}`,
    );
    const machine = await withCluster(options, ({ nodes }) => nodes.all[0].machine);
    expect(machine).toBe(old.nodes.all[0].machine);
    expect(await user.json("status", "kept")).toMatchObject({ version: "v1.33.4" });
  });
});
