import { expect, test } from "vitest";
import { testContext } from "../../../../test/support/context.js";
import { testServer } from "../../../../test/support/http.js";
import { silentLogger } from "../../../base/context.js";
import { locateEngine, openRuntime } from "../../../runtime/discover.js";
import { imageFor } from "./flags.js";
import { ensureAutoscalerImage } from "./image.js";

const [OLDER, NEWEST, FUTURE] = ["v1.33.0", "v1.36.0", "v1.40.2"];

/** With an engine that has no image, and can pull those for the `published` versions of Kubernetes. */
async function choose(wanted, ...published: string[]) {
  const pulls: string[] = [];
  const warnings: string[] = [];
  const { url } = await testServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://engine");
    if (pathname === "/version") return response.end('{"ApiVersion":"1.45"}');
    if (request.method === "GET") return response.writeHead(404).end('{"message":"No such image"}');
    pulls.push([searchParams.get("fromImage"), searchParams.get("tag")].filter(Boolean).join(":"));
    if (published.map(imageFor).includes(pulls.at(-1))) return response.end("{}\n");
    return response.writeHead(404).end('{"message":"manifest unknown"}');
  });
  const runtime = await openRuntime({
    ...locateEngine({ socket: url.replace("http", "tcp") }, {}),
    userLogins: undefined,
  });
  const ctx = { ...testContext(), log: { ...silentLogger, warn: (_, text) => warnings.push(text) } };
  const outcome = await ensureAutoscalerImage({ progress: { phase() {} } }, { runtime }, wanted, ctx).catch(
    (error) => error,
  );
  return { outcome, pulls, warnings };
}

test("a new version of Kubernetes gets its own autoscaler once there is one", async () => {
  const image = imageFor(FUTURE);
  expect(await choose({ version: FUTURE }, FUTURE, NEWEST)).toEqual({
    outcome: image,
    pulls: [image],
    warnings: [],
  });
});

test("until then it gets the newest that is known, with a warning", async () => {
  expect(await choose({ version: FUTURE }, OLDER, NEWEST)).toMatchObject({
    outcome: imageFor(NEWEST),
    warnings: [expect.stringContaining(`using ${imageFor(NEWEST)}`)],
  });
});

test("if neither can be pulled, the error names its own", async () => {
  expect(await choose({ version: FUTURE })).toMatchObject({
    outcome: {
      code: "ImageUnavailable",
      message: expect.stringContaining(imageFor(FUTURE)),
      remedy: expect.stringContaining("--image"),
    },
    warnings: [],
  });
});

test.each([
  [{ version: OLDER }, imageFor(OLDER)],
  [{ version: FUTURE, image: "registry.test/mine:1" }, "registry.test/mine:1"],
])("for %j no other image is tried", async (wanted, image) => {
  expect(await choose(wanted, NEWEST)).toMatchObject({
    outcome: { code: "ImageUnavailable" },
    pulls: [image],
  });
});
