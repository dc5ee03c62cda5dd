import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { FakeEngine } from "../../test/support/fake-images.js";
import { sleep } from "../base/context.js";
import { renderConfig } from "./config.js";
import { CONFIG_PATH, configureLoadBalancer, launchLoadBalancer, loadBalancerImage } from "./container.js";

const empty = { port: 6443, ipv6: false, backends: [] };
const one = { ...empty, backends: [{ name: "a", address: "127.0.0.5", serving: true }] };

async function balancer() {
  const engine = new FakeEngine();
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const cluster = { id: "1", namespace: "default", name: "c" };
  await launchLoadBalancer(
    engine,
    { cluster, image: loadBalancerImage(), network: "net", balancing: empty },
    ctx,
  );
  return {
    engine,
    clock,
    configure: (balancing) => configureLoadBalancer(engine, "c-lb", balancing, ctx),
    loaded: () => engine.loaded.get("c-lb"),
  };
}

test("an unchanged configuration causes no reload", async () => {
  const { configure, loaded } = await balancer();
  for (const balancing of [empty, one, one]) await configure(balancing);
  expect(loaded()).toEqual([empty, one].map(renderConfig));
});

test("a write that leaves a short file is repeated before any reload", async () => {
  const { engine, configure, loaded } = await balancer();
  const put = engine.putFiles.bind(engine);
  engine.putFiles = (name, _, ctx) => (
    (engine.putFiles = put),
    put(name, [{ path: CONFIG_PATH, content: "glob" }], ctx)
  );
  await configure(one);
  expect(loaded()).toEqual([empty, one].map(renderConfig));
});

test("a reload that HAProxy does not confirm is an error, and the next call makes up for it", async () => {
  const { engine, clock, configure, loaded } = await balancer();
  const exec = engine.exec.bind(engine);
  engine.exec = async () => ((engine.exec = exec), { exitCode: 0, stdout: Buffer.alloc(0) });
  const failure = configure(one).catch((error) => error);
  await clock.advance(5000);
  expect((await failure).message).toContain("did not take its new configuration");
  await configure(one);
  expect(loaded()).toEqual([empty, one].map(renderConfig));
});

test("an engine that is slow to send the signal fails no reload", async () => {
  const { engine, clock, configure, loaded } = await balancer();
  const exec = engine.exec.bind(engine);
  engine.exec = async (name, request, ctx) => (await sleep(20_000, ctx), exec(name, request, ctx));
  await Promise.all([configure(one), clock.advance(20_000)]);
  expect(loaded()).toEqual([empty, one].map(renderConfig));
});

test("the file limit fits the cap on connections, and IPv6 addresses get brackets", async () => {
  const config = renderConfig({
    port: 7443,
    ipv6: true,
    backends: [{ name: "a", address: "fd00::1", serving: false }],
  });
  expect(config).toContain("bind :::7443 v4v6");
  expect(config).toContain("server a [fd00::1]:6443 weight 0");
  const { openFiles } = (await balancer()).engine.containers.get("c-lb").spec;
  expect(openFiles).toBeGreaterThan(2 * Number(/^global\n +maxconn (\d+)/.exec(config)[1]));
});
