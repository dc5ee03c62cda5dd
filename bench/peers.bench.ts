// capd beside kind and upstream's provider, in turn, on real nodes. See docs/performance.md.
import { expect, onTestFinished, test } from "vitest";
import { hasExtra, removeContainers } from "../e2e/long/support/kubectl.js";
import { hasEngine } from "../e2e/support/engine.js";
import { User } from "../e2e/support/user.js";
import { KubeClient } from "../src/kube/client.js";
import { connectionTo } from "../src/kube/kubeconfig.js";
import { adminAccess, readState } from "../src/local/host/state.js";
import { testContext } from "../test/support/context.js";
import { upstreamFlavor } from "../test/support/upstream.js";
import { Kind, NAME, Upstream } from "./peers.js";
import { draw, Timeline } from "./timeline.js";
import { Times } from "./times.js";

const ROUNDS = 5;
/** Ours, the peer's, and the most that the first may be as a multiple of the second. */
const TARGETS = [
  ["capd from nothing", "kind", 1.25],
  ["capd", "kind", 0.9],
  ["capd with upstream's class", "upstream", 1 / 2],
  ["capd with upstream's class and settings", "upstream", 1 / 1.5],
  ["capd 3 + 3", "upstream 3 + 3", 1 / 1.5],
  ["capd scale", "upstream scale", 1 / 3],
  ["capd down", "upstream delete", 1 / 2],
  ["capd restore", "kind", 1 / 3],
] as const;

test.runIf(hasEngine && hasExtra("cert-manager") && hasExtra("upstream-provider"))(
  "capd and its peers",
  async () => {
    const [user, kind, upstream, times] = [new User(), new Kind(), new Upstream(), new Times()];
    onTestFinished(async () => {
      await Promise.all([user.leave(), upstream.user.removeKind()]);
      await removeContainers(NAME);
      await Promise.all([kind.user.leave(), upstream.user.leave()]);
    });
    // `capd up` returns once every Node is Ready and the default ServiceAccount exists.
    const capd = (name: string, line: string, ...more: string[]) =>
      times.of(name, () => user.capd(...line.split(" "), ...more));
    const down = () => user.capd("down");
    let picture: string;

    async function ours() {
      await capd("capd from nothing", "up --workers 1");
      await down();

      using client = new KubeClient(connectionTo(adminAccess(await readState(user.env.CAPD_HOME))));
      const [timeline, following] = [new Timeline(), testContext()];
      await timeline.follow(client, following);
      timeline.begin();
      await capd("capd", "up --workers 1");
      picture = draw(timeline.phases());
      following.abort();

      await user.capd("snapshot");
      await capd("capd restore", "restore");
      await capd("capd scale", "scale --workers 2");
      await capd("capd down", "down");
      await capd("capd 3 + 3", "up --control-planes 3 --workers 3");
      await down();
      await capd("capd with upstream's class", "up capd --workers 1", ...upstreamFlavor("development"));
      await down();

      user.env.EXP_RECONCILER_RATE_LIMITING = "true";
      await user.capd("up", "--plane-only");
      await capd(
        "capd with upstream's class and settings",
        "up capd --workers 1",
        ...upstreamFlavor("development"),
      );
      delete user.env.EXP_RECONCILER_RATE_LIMITING;
      await user.capd("down", "--all");
    }
    async function kinds() {
      await times.of("kind", () => kind.create(1, 1));
      await times.of("kind delete", () => kind.remove());
      await times.of("kind 3 + 3", () => kind.create(3, 3));
      await kind.remove();
    }
    async function upstreams() {
      await times.of("upstream", () => upstream.create(1, 1));
      await times.of("upstream scale", () => upstream.scale(2));
      await times.of("upstream delete", () => upstream.remove());
      await times.of("upstream 3 + 3", () => upstream.create(3, 3));
      await upstream.remove();
    }

    // Upstream's management cluster idles beside all three.
    await upstream.install();
    for (let round = 0; round < ROUNDS; round++) for (const turn of [ours, kinds, upstreams]) await turn();

    const verdicts = TARGETS.map(([own, peer, most]) => {
      const ratio = times.median(own) / times.median(peer);
      return `${own}: ${ratio.toFixed(2)} times ${peer}, with a target of ${most.toFixed(2)}: ${ratio <= most ? "met" : "missed"}`;
    });
    console.info([String(times), verdicts.join("\n"), picture].join("\n\n"));
    expect(await user.json("ls")).toEqual([]);
  },
);
