import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { CLUSTERS } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS } from "../../../src/api/kinds.js";
import { createAuthority } from "../../../src/base/certificates.js";
import { LABEL } from "../../../src/base/labels.js";
import { collect } from "../../../src/base/streams.js";
import { CONFIG_MAPS, EVENTS, SERVICES } from "../../../src/kube/builtins.js";
import { REGISTRY_IMAGE } from "../../../src/local/spec/defaults.js";
import { until } from "../../support/context.js";
import { freePort, testServer } from "../../support/http.js";

const STORAGE = "/kind/manifests/default-storage.yaml";
const STAND_IN = `apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: standard, annotations: { storageclass.kubernetes.io/is-default-class: "true" } }
provisioner: capd.test/none
`;

/** One story, in order. */
export function dayCases({ plane, workload, capd, nodes }) {
  const { engine, ctx } = plane;
  const named = (name: string, namespace = "default") => ({ name, namespace });
  const role = (name: string) => engine.list({ [LABEL.role]: name }, ctx);
  const allNodes = async () => [...(await role("control-plane")), ...(await role("worker"))];
  const file = async (name: string, path: string) => String(await engine.getFile(name, path, ctx));
  const backends = (name: string) =>
    [
      ...engine.loaded
        .get(name)
        .at(-1)
        .matchAll(/server \S+ (\S+:30\d+) weight 100/g),
    ]
      .map(([, to]) => String(to))
      .toSorted();
  const targets = async (port: number) =>
    (await allNodes()).map(({ addresses }) => `${addresses.ipv4}:${port}`).toSorted();
  let [web, registry, flags, root] = [0, 0, "", ""];

  beforeAll(async () => {
    [web, registry] = [await freePort(), await freePort()];
    root = (await createAuthority("company", ctx.clock)).cert.trim();
    mkdirSync(join(capd.home, "src"));
    writeFileSync(join(capd.home, "root.pem"), root);
    flags = `--port ${web}:30080 --registry-port ${registry} --mount ${capd.home}/src:/src:ro --ca-cert ${capd.home}/root.pem`;
    engine.images.set(REGISTRY_IMAGE, {});
  });

  test("what cannot work is refused, and nothing is made", async () => {
    const { port } = (await testServer(() => {})).server.address();
    expect(await capd.refused(`up --registry --port ${port}:30080`)).toContain(
      `cannot publish 127.0.0.1:${port}: it is in use`,
    );
    expect(await capd.refused("up --mount /absent/path:/a")).toContain("cannot mount /absent/path");
    expect(await capd.refused("up -f a.yaml --registry", 2)).toContain("with -f, the manifests say");
    expect(await capd.refused(`up --management --mount ${capd.home}:/a`, 2)).toContain(
      "--management shapes the nodes",
    );
    engine.busyPorts.add(registry);
    expect(await capd.refused(`up --registry-port ${registry}`)).toContain(
      `the host port ${registry} is in use`,
    );
    engine.busyPorts.clear();
    expect((await plane.client.list(CLUSTERS, {}, ctx)).items).toEqual([]);
    expect([...engine.containers.keys()].filter((name) => name.includes("registry"))).toEqual([]);
  });

  test("`up` gives ports, a registry, mounts, roots and storage, and a second `up` changes nothing", async () => {
    nodes.imageFiles.set(STORAGE, STAND_IN);
    onTestFinished(() => nodes.imageFiles.clear());
    const { stderr } = await capd.run(`up --workers 1 ${flags}`);
    expect(stderr).toContain(
      `127.0.0.1:${web} leads to the nodes' port 30080.\nPush images to localhost:${registry}`,
    );
    expect(stderr).not.toContain("no storage");
    const { addresses, ports } = await engine.find(capd.parts.nameOf(`registry-${registry}`), ctx);
    expect(ports).toMatchObject([{ hostIP: "127.0.0.1", hostPort: registry }]);
    for (const { name } of await allNodes()) {
      expect(engine.specOf(name).mounts).toContainEqual(
        expect.objectContaining({ source: `${capd.home}/src`, target: "/src", readOnly: true }),
      );
      expect(await file(name, "/etc/ssl/certs/ca-certificates.crt")).toContain(root);
      expect(await file(name, `/etc/containerd/certs.d/localhost:${registry}/hosts.toml`)).toContain(
        `http://${addresses.ipv4}:5000`,
      );
    }
    expect(
      (await workload.client.get(CONFIG_MAPS, named("local-registry-hosting", "kube-public"), ctx)).data,
    ).toEqual({
      "localRegistryHosting.v1": `host: localhost:${registry}\n`,
    });
    await until(async () => expect(backends("capd-lb")).toEqual(await targets(30080)));

    await workload.kubectl("delete", "storageclass", "standard");
    const before = await engine.list({}, ctx);
    expect((await capd.json(`up --workers 1 ${flags}`))[0]).toMatchObject({
      storage: "installed",
      ports: [{ hostPort: web, nodePort: 30080 }],
    });
    expect([await engine.list({}, ctx), await workload.kubectl("get", "storageclass", "-o", "name")]).toEqual(
      [before, ""],
    );
    expect(await capd.refused(`up --mount ${capd.home}:/other`)).toContain(
      "was not made with what is asked for: mounts",
    );
  });

  test("a port is added beside the API's, which stays, and one that the engine cannot have is taken back", async () => {
    const published = async () => (await engine.find("capd-lb", ctx)).ports.map(({ hostPort }) => hostPort);
    const [before, more, busy] = [await published(), await freePort(), await freePort()];
    await capd.run(`up --port ${more}:30081`);
    expect(await published()).toEqual([...before, more]);
    engine.busyPorts.add(busy);
    expect(await capd.refused(`up --port ${busy}:30082`)).toContain(`${busy}/tcp is in use`);
    await until(async () => expect((await capd.json("status")).state).toBe("Ready"));
    expect((await capd.json("up"))[0].ports.map(({ nodePort }) => nodePort)).toEqual([30080, 30081]);
    expect(await published()).toEqual([...before, more]);
  });

  test("`load` skips what is there, takes an archive, and reaches a later worker before it joins", async () => {
    const names = (await allNodes()).map(({ name }) => String(name)).toSorted();
    for (const image of ["shop:1", "gone:1", "packed:1"]) engine.images.set(image, {});
    expect(await capd.json("load --image shop:1 --image gone:1")).toMatchObject([
      { loaded: names, present: [] },
      { loaded: names },
    ]);
    expect(await capd.json("load --image shop:1")).toMatchObject([{ loaded: [], present: names }]);
    engine.images.set("shop:1", {});
    expect((await capd.run("load --image shop:1")).stderr).toContain("shop:1 went to 2 nodes.");

    const archive = join(capd.home, "images.tar");
    writeFileSync(archive, await collect(await engine.exportImage("packed:1", ctx)));
    engine.images.delete("packed:1");
    expect(await capd.json(`load --archive ${archive}`)).toMatchObject([
      { image: "packed:1", loaded: names },
    ]);
    expect(await capd.refused("load --image shop:2")).toContain("the engine has no image shop:2");
    expect(await capd.refused(`load --archive ${capd.home}/root.pem`)).toContain("docker save");
    expect(await capd.refused("load --archive absent.tar")).toContain("cannot read absent.tar");

    engine.images.delete("gone:1");
    const { onStep } = engine;
    const atJoin = [];
    engine.onStep = (name, script) => (
      script.includes("kubeadm join") && atJoin.push(...engine.imports.get(name)),
      onStep(name, script)
    );
    onTestFinished(() => void (engine.onStep = onStep));
    await capd.run("scale --workers 2");
    expect(atJoin).toEqual(["shop:1", "packed:1"]);
    const { items } = await plane.client.list(EVENTS, { fieldSelector: "reason=ImageSkipped" }, ctx);
    expect(items).toMatchObject([{ message: expect.stringContaining("goes without the image gone:1") }]);
  });

  test("a Service of type LoadBalancer has an address that follows the nodes and its ports, and goes with it", async () => {
    const spec = {
      type: "LoadBalancer",
      ports: [
        { name: "web", port: 80, nodePort: 30090 },
        { name: "dns", port: 53, protocol: "SCTP" },
      ],
    };
    await workload.client.create(SERVICES, { metadata: named("shop"), spec }, ctx);
    const shown = async () =>
      (await workload.client.get(SERVICES, named("shop"), ctx)).status.loadBalancer.ingress;
    await until(async () => expect(await shown()).toHaveLength(1));
    const [{ name, addresses, ports }] = await role("service-load-balancer");
    expect(await shown()).toEqual([{ ip: addresses.ipv4, ipMode: "Proxy" }]);
    await until(async () =>
      expect((await capd.run("status")).stdout).toMatch(
        new RegExp(
          `Service default/shop +127.0.0.1:${ports[0].hostPort} +${addresses.ipv4}:80\\ndefault/shop: The port 53/SCTP is not served`,
        ),
      ),
    );
    expect(
      await workload.kubectl("get", "events", "--field-selector=reason=UnsupportedByLoadBalancer"),
    ).toContain("only TCP");

    await capd.run("scale --workers 1");
    await until(async () => expect(backends(name)).toEqual(await targets(30090)));
    expect(backends("capd-lb")).toHaveLength(4);
    await workload.kubectl(
      "patch",
      "service",
      "shop",
      "--type=json",
      "-p",
      '[{"op":"add","path":"/spec/ports/-","value":{"name":"tls","port":443}}]',
    );
    await until(async () =>
      expect(await engine.find(name, ctx)).toMatchObject({
        state: "running",
        addresses,
        ports: [ports[0], { containerPort: 443 }],
      }),
    );
    await engine.remove(name, ctx);
    await until(async () =>
      expect(await engine.find(name, ctx)).toMatchObject({ state: "running", addresses }),
    );

    await workload.client.delete(SERVICES, named("shop"), ctx);
    await until(async () =>
      expect([await role("service-load-balancer"), (await capd.json("status")).services]).toEqual([
        [],
        undefined,
      ]),
    );
  });

  test("a Service that another load balancer takes over is left to it", async () => {
    await workload.client.create(
      SERVICES,
      { metadata: named("theirs"), spec: { type: "LoadBalancer", ports: [{ port: 80 }] } },
      ctx,
    );
    const service = () => workload.client.get(SERVICES, named("theirs"), ctx);
    await until(async () => expect((await service()).status.loadBalancer.ingress).toHaveLength(1));
    await workload.client.patchStatus(
      SERVICES,
      await service(),
      { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } },
      ctx,
    );
    await until(async () => expect(await role("service-load-balancer")).toEqual([]));
    const { metadata, status } = await service();
    expect([metadata.annotations, status.loadBalancer.ingress[0].ip]).toEqual([undefined, "192.0.2.1"]);
    await workload.client.delete(SERVICES, named("theirs"), ctx);
  });

  test("`start` brings a registry back at its address, and `down` leaves nothing but that", async () => {
    const name = capd.parts.nameOf(`registry-${registry}`);
    const { addresses } = await engine.find(name, ctx);
    await engine.remove(name, ctx);
    await capd.run("start --wait 0");
    expect(await engine.find(name, ctx)).toMatchObject({ state: "running", addresses });

    await workload.client.create(
      SERVICES,
      { metadata: named("last"), spec: { type: "LoadBalancer", ports: [{ port: 80 }] } },
      ctx,
    );
    await until(async () => expect(await role("service-load-balancer")).toHaveLength(1));
    await capd.run("down");
    await workload.client.delete(SERVICES, named("last"), ctx);
    expect([
      await engine.list({ [LABEL.cluster]: true }, ctx),
      (await plane.client.list(DOCKER_CLUSTERS, {}, ctx)).items,
    ]).toEqual([[], []]);
    expect(await engine.find(name, ctx)).toBeDefined();
  });
}
