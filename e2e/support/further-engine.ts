import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { locateEngine, openRuntime } from "../../src/runtime/discover.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { available, LAB } from "../../test/support/prerequisites.js";
import { pullContract } from "../../test/support/pull-contract.js";
import { runtimeContract } from "../../test/support/runtime-contract.js";
import type { Api } from "./api.js";
import { ctx, engineContents, restartEngine, TOOLS_IMAGE } from "./engine.js";
import { deployWeb, fetchFrom, loadTools } from "./pods.js";
import { openRegistry } from "./registry.js";
import { run, User } from "./user.js";
import { pageAt, website } from "./website.js";

/** The contract, and a cluster's life, on one of the lab's engines beside Docker. */
export async function describeEngine(name: string, kind: string) {
  const socket = join(LAB, `${name}.sock`);
  const location = locateEngine({ runtime: kind, socket }, {});
  const runtime = await openRuntime(location);

  describe.runIf(available(existsSync(socket), `the lab's ${name} (npm run lab -- engines ${name})`))(
    `on ${name}`,
    () => {
      let before: string[];
      beforeAll(async () => void (before = await engineContents(location)));

      describe("contract", () => {
        runtimeContract(() => ({ runtime, image: TOOLS_IMAGE }));
        pullContract(async () => ({ runtime, ...(await openRegistry(location)) }));
      });

      // One story, in order. Only `up` is told of the engine, and DOCKER_HOST names another throughout.
      describe("cluster", () => {
        let user: User;
        let api: Api;
        let port: number;
        beforeAll(async () => {
          [user, port] = [new User(), await freePort()];
          user.env[kind === "cri" ? "CONTAINER_RUNTIME_ENDPOINT" : "CONTAINER_HOST"] = `unix://${socket}`;
        });
        afterAll(() => user.leave());
        const workers = () => runtime.list({ [LABEL.role]: "worker" }, ctx);

        test("`up` gives Ready nodes", async () => {
          await user.capd("up", "--runtime", kind, "--workers", "1", "--port", `${port}:30080`);
          api = await user.api();
          expect(await api.size()).toEqual({ controlPlanes: 1, workers: 1, notReady: 0 });
          expect(await workers()).toHaveLength(1);
        });

        test("a Pod reaches one on the other node by its address, and a Service by its name", async () => {
          const [near, far] = Object.values(await api.nodes()).flat();
          await loadTools([near, far], runtime);
          const [web] = await deployWeb(api, 1);
          expect(web.spec.nodeName).toBe(far);
          const { answer, addresses } = await fetchFrom(api, near, `http://${web.status.podIP}:8080`);
          expect(answer).toEqual({ pod: web.metadata.name, from: addresses[0] });
          expect((await fetchFrom(api, near, "http://web")).answer.pod).toBe(web.metadata.name);
        });

        test("a node that is stopped is reported, and its Pods answer again once it is started", async () => {
          const [near, far] = Object.values(await api.nodes()).flat();
          await runtime.stop(far, ctx);
          await until(async () => expect((await user.capd("status")).stdout).toContain(`${far} is stopped`));
          await runtime.start(far, ctx);
          await user.capd("up");
          expect((await fetchFrom(api, near, "http://web")).answer.pod).toMatch(/^web-/);
        });

        test.runIf(kind === "podman")(
          "`load` gives the nodes an image of Podman's own under its short name",
          async () => {
            const podman = [join(LAB, name, "tools/bin/podman"), "--url", `unix://${socket}`];
            const options = { env: { HOME: join(LAB, name) } };
            await run([...podman, "tag", `docker.io/library/${TOOLS_IMAGE}`, "shop:dev"], options);
            onTestFinished(() => run([...podman, "rmi", "localhost/shop:dev"], options));
            await user.capd("load", "--image", "shop:dev");
            const [near] = (await api.nodes()).controlPlanes;
            expect((await fetchFrom(api, near, "http://web", "shop:dev")).answer.pod).toMatch(/^web-/);
          },
        );

        test.runIf(kind === "cri")("`load` says that the engine cannot export", async () => {
          expect(await user.start("load", "--image", TOOLS_IMAGE).done).toMatchObject({
            code: 1,
            stderr: expect.stringContaining("cannot export"),
          });
        });

        test("after `stop --all` and `start --all`, a page answers on return", async () => {
          await using cluster = await connectCluster("capd", {
            home: user.env.CAPD_HOME,
            runtime: kind,
            socket,
          });
          await cluster.apply(website("shop", { nodePort: 30080 }));
          const urls = [`http://127.0.0.1:${port}`, (await cluster.service("shop")).url];
          expect(await Promise.all(urls.map(pageAt))).toEqual(["shop", "shop"]);
          await user.capd("stop", "--all");
          expect((await runtime.list({}, ctx)).filter(({ state }) => state === "running")).toEqual([]);
          await user.capd("start", "--all");
          expect(await Promise.all(urls.map(pageAt))).toEqual(["shop", "shop"]);
        });

        test("the nodes outlive a restart of the engine", async () => {
          const before = await workers();
          await restartEngine(name);
          await user.capd("wait");
          expect(await workers()).toEqual(before);
          expect(await pageAt(`http://127.0.0.1:${port}`)).toBe("shop");
        });

        test("`scale` takes the workers to 2, then to 1", async () => {
          for (const count of [2, 1]) {
            await user.capd("scale", "--workers", String(count));
            expect(await api.size()).toEqual({ controlPlanes: 1, workers: count, notReady: 0 });
            expect(await workers()).toHaveLength(count);
          }
        });

        test("`down --all` leaves no container, sandbox, network, volume or file", async () => {
          await user.capd("down", "--all");
          expect(await engineContents(location)).toEqual(before);
        });
      });
    },
  );
}
