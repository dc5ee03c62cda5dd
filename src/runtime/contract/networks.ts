import assert from "node:assert/strict";
import type { PublishedPort } from "../types.js";
import { like, refused, same, until } from "./assertions.js";
import type { Topic } from "./case.js";
import { sparePort, type Fixture } from "./fixture.js";
import { chooseAddresses } from "./placement.js";

async function joins(state: "created" | "running" | "exited", fixture: Fixture): Promise<void> {
  const { runtime, ctx, create, get, reaches, watch, network, id, lacks } = fixture;
  if (await lacks("createNetwork", () => runtime.joinNetwork(`${id}-a`, `a-${id}`, ctx))) return;
  // Its name sorts first, which is how Docker would choose between the two.
  const further = (await runtime.createNetwork({ name: `a-${id}`, labels: {}, subnets: [] }, ctx)).name;
  const fixed = runtime.capabilities.stableAddresses && {
    addresses: chooseAddresses(network, { seed: 1, taken: [] }),
  };
  const ports: PublishedPort[] = [
    { containerPort: 53, protocol: "udp", hostIP: "127.0.0.1", hostPort: sparePort(runtime) },
  ];
  const command = state === "exited" ? ["echo"] : ["sleep", "600"];
  const { name, networks } = await create("a", { ...fixed, ports, command });
  same(networks, [id]);
  if (state !== "created") await runtime.start(name, ctx);
  await reaches(name, state);
  await refused(runtime.joinNetwork(name, `${id}-absent`, ctx), "NotFound");
  await refused(runtime.joinNetwork(`${name}-not`, further, ctx), "NotFound");

  const seen = await watch(name);
  await Promise.all([1, 2].map(() => runtime.joinNetwork(name, further, ctx)));
  for (const again of [further, id]) await runtime.joinNetwork(name, again, ctx);
  await until(() => same(seen().networks, [id, further]), ctx);
  const expected = { networks: [id, further], ...fixed, ports };
  like(await get(name), { ...expected, state });
  await runtime.start(name, ctx);
  like(await get(name), expected);
  const members = await runtime.networkMembers(further, ctx);
  assert.equal(members.length, 1);
  same(await runtime.addressesOn(name, `${id}-absent`, ctx), undefined);
  // The other has ended again by now.
  if (state !== "exited") same([await runtime.addressesOn(name, further, ctx)], members);
}

export const networks: Topic<Fixture> = {
  async "networks are found by name and label, refuse a clash, and may be removed twice"(fixture) {
    const { runtime, ctx, network, id, lacks } = fixture;
    same(await runtime.findNetwork(id, ctx), network);
    if (await lacks("createNetwork", () => runtime.createNetwork(network, ctx))) return;
    await refused(runtime.createNetwork({ name: id, labels: {}, subnets: [] }, ctx), "NameInUse");
    const other = { name: `${id}-other`, labels: { contract: id }, subnets: network.subnets };
    await refused(runtime.createNetwork(other, ctx), "AddressInUse");
    const made = await runtime.createNetwork({ ...other, subnets: [] }, ctx);
    same(await runtime.listNetworks({ contract: id }, ctx), [made]);
    await runtime.removeNetwork(other.name, ctx);
    await runtime.removeNetwork(other.name, ctx);
    assert.equal(await runtime.findNetwork(other.name, ctx), undefined);
  },

  async "fixed addresses hold in every state, and a clash has a code of its own"(fixture) {
    const { runtime, ctx, create, run, get, network, lacks } = fixture;
    if (await lacks("stableAddresses", () => create("a", { addresses: { ipv4: "10.0.0.2" } }))) return;
    const addresses = chooseAddresses(network, { seed: 1, taken: [] });
    const { name, ...created } = await create("a", { addresses });
    same(created.addresses, addresses);
    same(await runtime.networkMembers(network.name, ctx), [addresses]);
    await runtime.start(name, ctx);
    same((await get(name)).addresses, addresses);
    await refused(run("b", { addresses }), "AddressInUse");
    await runtime.stop(name, ctx);
    same((await get(name)).addresses, addresses);
  },

  "a container that is created joins a further network, and keeps its first": (fixture) =>
    joins("created", fixture),
  "a container that is running joins a further network, and keeps its first": (fixture) =>
    joins("running", fixture),
  "a container that is exited joins a further network, and keeps its first": (fixture) =>
    joins("exited", fixture),
};
