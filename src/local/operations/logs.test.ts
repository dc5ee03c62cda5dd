import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratch } from "../../../test/support/context.js";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { testServer } from "../../../test/support/http.js";
import { formatYaml } from "../../base/yaml.js";
import { launch } from "../../network/launch.js";
import { connectEngine } from "../host/engine.js";
import { writeState } from "../host/state.js";
import { Parts } from "../plane/parts.js";
import { keepProvider } from "../providers/sources.js";
import { collectLogs } from "./logs.js";

vi.mock("../host/engine.js");

test("what CAPD_HOME and the environment hold is taken out of a log, though no API server answers", async () => {
  const { session, engine, state, ctx } = await fakePlane();
  vi.mocked(connectEngine).mockResolvedValue(engine);
  const { server } = await testServer(() => undefined);
  const apiServer = { address: "plane.internal", hostPort: server.address().port };
  const proxy = { HTTPS_PROXY: "bob@corp.test:of@the-plane@proxy:3128" };
  await writeState(session.home, { ...state, apiServer, proxy }, ctx);
  Object.assign(session.env, {
    http_proxy: "http://bob:of%2Fthe-shell@proxy",
    CLOUD_PASSWORD: "of a manifest",
  });
  const env = [{ name: "API_TOKEN", value: "of a provider" }];
  const text = formatYaml(
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "d" }, spec: { containers: [{ env }] } },
    { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { login: "of its Secret" } },
  );
  await keepProvider(session.home, { name: "cloud", text }, ctx);
  const secrets = [
    "of@the-plane",
    "of/the-shell",
    "of a manifest",
    "of a provider",
    "of its Secret",
    ...[state.authority.key, state.admin.key, state.signingKey].map((key) => key.split("\n")[2]),
  ];
  engine.runtime.images.set("part", {});
  const spec = { ...new Parts(engine.runtime, state.id).specOf("cloud", "1"), image: "part" };
  await launch(engine.runtime, { spec }, ctx);
  vi.spyOn(engine.runtime, "logs").mockResolvedValue([Buffer.from(secrets.join(", "))]);

  const { directory } = await collectLogs(session, scratch(), "all", ctx);
  expect(readFileSync(join(directory, "plane", spec.name, "console.log"), "utf8")).toBe(
    secrets.map(() => "[redacted]").join(", "),
  );
});
