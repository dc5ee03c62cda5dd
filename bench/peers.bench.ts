// capd beside kind and upstream's provider, in turn, on real nodes. See docs/performance.md.
import { expect, onTestFinished, test } from "vitest";
import { hasExtra, removeContainers } from "../e2e/long/support/kubectl.js";
import { hasEngine, TOOLS_IMAGE } from "../e2e/support/engine.js";
import { User } from "../e2e/support/user.js";
import { KubeClient } from "../src/kube/client.js";
import { connectionTo } from "../src/kube/kubeconfig.js";
import { adminAccess, readState } from "../src/local/host/state.js";
import { testContext } from "../test/support/context.js";
import { upstreamFlavor } from "../test/support/upstream.js";
import { awaitLookUp, Kind, NAME, Upstream } from "./peers.js";
import { draw, Timeline } from "./timeline.js";
import { ROUNDS, Times } from "./times.js";

const FOUR = ["a", "b", "c", "d"];

/** Ours, the peer's, and the most that the first may be as a multiple of the second. With no peer, it is in seconds. */
type Target = [own: string, peer: string | undefined, most: number];

function verdicts(times: Times, targets: Target[]) {
  const verdict = ([own, peer, most]: Target) => {
    const figure = times.median(own) / (peer ? times.median(peer) : 1);
    return `${own}: ${figure.toFixed(2)} ${peer ? `times ${peer}` : "s"}, with a target of ${most.toFixed(2)}: ${figure <= most ? "met" : "missed"}`;
  };
  return targets.map(verdict).join("\n");
}

function setUp() {
  const [user, times] = [new User(), new Times()];
  onTestFinished(() => user.leave());
  const capd = (line: string, ...more: string[]) => user.capd(...line.split(" "), ...more);
  // `capd up` returns later than a peer's clock stops: Services route by then, and CoreDNS answers.
  const timed = (name: string, line: string, ...more: string[]) => times.of(name, () => capd(line, ...more));
  return { user, times, capd, timed };
}

test.runIf(hasEngine)("beside kind", async () => {
  const { user, times, capd, timed } = setUp();
  const [kind, four] = [new Kind(NAME), FOUR.map((name) => new Kind(`${NAME}-${name}`))];
  onTestFinished(() => Promise.all([kind, ...four].map((each) => each.leave())));
  let picture: string;

  async function drawn(work: () => Promise<unknown>) {
    using client = new KubeClient(connectionTo(adminAccess(await readState(user.env.CAPD_HOME))));
    const [timeline, following] = [new Timeline(), testContext()];
    await timeline.follow(client, following);
    timeline.begin();
    await work();
    picture = draw(timeline.phases());
    following.abort();
  }
  async function ours() {
    await timed("capd from nothing", "up --workers 1");
    await timed("capd down", "down");
    await timed("capd under the same name", "up --workers 1");
    await capd("stop");
    await timed("capd down, stopped", "down");
    await drawn(() => timed("capd under a new name", "up new --workers 1"));
    await capd("snapshot new");
    await timed("capd restore", "restore new");
    await capd("stop new");
    await timed("capd start", "start new");
    await capd("down new");
    await capd("up kept --workers 1 --park");
    await timed("capd down, which parks", "down kept");
    await timed("capd, parked", "up kept --workers 1 --park");
    await capd("down kept --no-park");
    await times.of("capd, four at once", () => Promise.all(FOUR.map((name) => capd(`up ${name}`))));
    await capd("down --all");

    await times.of("capd from nothing to a look-up", async () => {
      await capd("up");
      await capd("load --image", TOOLS_IMAGE);
      await awaitLookUp(await user.api());
    });
    await capd("down --all");
  }
  async function kinds() {
    await times.of("kind", () => kind.create(1, 1));
    await times.of("kind delete", () => kind.remove());
    await times.of("kind, four at once", () => Promise.all(four.map((each) => each.create(1, 0))));
    await Promise.all(four.map((each) => each.remove()));
    await times.of("kind to a look-up", async () => {
      const api = await kind.create(1, 0);
      await kind.load(TOOLS_IMAGE);
      await awaitLookUp(api);
    });
    await kind.remove();
  }
  for (let round = 0; round < ROUNDS; round++) for (const turn of [ours, kinds]) await turn();

  const targets: Target[] = [
    ["capd from nothing", "kind", 1],
    ["capd under a new name", "kind", 0.75],
    ["capd under the same name", "kind", 0.75],
    ["capd, four at once", "kind, four at once", 0.75],
    ["capd start", "kind", 0.75],
    ["capd from nothing to a look-up", "kind to a look-up", 1],
    ["capd, parked", "kind", 0.4],
    ["capd restore", "kind", 1 / 3],
    ["capd down", undefined, 3],
    ["capd down, stopped", undefined, 3],
  ];
  console.info([String(times), verdicts(times, targets), picture].join("\n\n"));
  expect(await user.json("ls")).toEqual([]);
});

test.runIf(hasEngine && ["cert-manager", "upstream-provider", "envoy"].every(hasExtra))(
  "beside upstream's provider",
  async () => {
    const { user, times, capd, timed } = setUp();
    const [kind, upstream] = [new Kind(NAME), new Upstream()];
    onTestFinished(async () => {
      await Promise.all([kind.leave(), upstream.user.removeKind()]);
      await removeContainers(NAME);
      await upstream.user.leave();
    });

    async function ours() {
      await capd("up --plane-only");
      await timed("capd with upstream's class", "up capd --workers 1", ...upstreamFlavor("development"));
      await timed("capd scale", "scale --workers 2");
      await timed("capd down", "down");
      await timed("capd 3 + 3", "up ha --control-planes 3 --workers 3");
      await capd("down --all");

      user.env.EXP_RECONCILER_RATE_LIMITING = "true";
      await capd("up --plane-only");
      await timed(
        "capd with upstream's class and settings",
        "up capd --workers 1",
        ...upstreamFlavor("development"),
      );
      delete user.env.EXP_RECONCILER_RATE_LIMITING;
      await capd("down --all");
    }
    async function kinds() {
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

    const targets: Target[] = [
      ["capd with upstream's class", "upstream", 1 / 2],
      ["capd with upstream's class and settings", "upstream", 1 / 1.5],
      ["capd 3 + 3", "upstream 3 + 3", 1 / 1.5],
      ["capd scale", "upstream scale", 1 / 3],
      ["capd down", "upstream delete", 1 / 2],
    ];
    console.info([String(times), verdicts(times, targets)].join("\n\n"));
    expect(await user.json("ls")).toEqual([]);
  },
);
