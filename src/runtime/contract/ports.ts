import assert from "node:assert/strict";
import type { Container, ContainerSpec, PublishedPort } from "../types.js";
import { like, refused, same } from "./assertions.js";
import type { Topic } from "./case.js";
import { DEAF, sparePort, type Fixture } from "./fixture.js";
import { choosePorts, launch } from "./placement.js";

function specOf(name: string, { id, image }: Fixture): ContainerSpec {
  return { name: `${id}-${name}`, image, network: id, command: DEAF, labels: { contract: id } };
}

export const hostPorts: Topic<Fixture> = {
  async "ports hold in every state, and a clash has a code of its own"({ runtime, ctx, create, run, get }) {
    const hostPort = sparePort(runtime);
    const ports: PublishedPort[] = [{ containerPort: 80, protocol: "tcp", hostIP: "127.0.0.1", hostPort }];
    const { name, ...created } = await create("a", { ports });
    same(created.ports, ports);
    await runtime.start(name, ctx);
    const running = await get(name);
    like(running, { ports });
    assert.equal(typeof running.addresses.ipv4, "string", "it has no IPv4 address");
    like(await refused(run("b", { ports }), "PortInUse"), { hostPort });
    await runtime.stop(name, ctx);
    same((await get(name)).ports, ports);
  },

  async "a fixed host port serves one container for each protocol, and its clash is named"(fixture) {
    const { runtime, ctx, id } = fixture;
    const hostPort = sparePort(runtime);
    const start = (name: string, protocol: "tcp" | "udp"): Promise<Container> =>
      launch(
        runtime,
        { spec: specOf(name, fixture), publish: [81, { containerPort: 80, hostPort, protocol }] },
        ctx,
      );
    await start("a", "tcp");
    const { nodePorts } = runtime.capabilities;
    await (nodePorts ? refused(start("b", "udp"), "PortInUse") : start("b", "udp"));
    like(await refused(start("c", "tcp"), "PortInUse"), {
      retryable: true,
      message: `cannot start ${id}-c: the host port 127.0.0.1:${hostPort}/tcp is in use`,
    });
    assert.equal((await runtime.list({ contract: id }, ctx)).length, nodePorts ? 1 : 2);
  },

  async "a container that publishes ports can have its predecessor's address"(fixture) {
    const { runtime, ctx } = fixture;
    const placement = { spec: specOf("a", fixture), publish: [80] };
    if (!runtime.capabilities.stableAddresses && !runtime.capabilities.reclaimAddresses) return;
    const { name, addresses } = await launch(runtime, placement, ctx);
    await runtime.remove(name, ctx);
    const next = { ...placement, spec: specOf("b", fixture), address: addresses.ipv4 };
    assert.equal((await launch(runtime, next, ctx)).addresses.ipv4, addresses.ipv4);
  },

  async "E3: a port of our choice that another program has taken gives exactly one container, on another"(
    fixture,
  ) {
    const { runtime, ctx, id, occupy } = fixture;
    const spec = specOf("a", fixture);
    for (const { hostPort } of choosePorts([80], [spec.name, 1], runtime.capabilities))
      await occupy(hostPort);
    const { ports } = await launch(runtime, { spec, publish: [80] }, ctx);
    same(ports, choosePorts([80], [spec.name, 2], runtime.capabilities));
    like(await runtime.list({ contract: id }, ctx), [{ state: "running" }]);
  },
};
