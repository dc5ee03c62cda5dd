import { expect, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { releaseFile } from "./release.js";

const sessionFor = (CAPD_COMPONENTS) => ({
  home: scratch(),
  env: { CAPD_COMPONENTS },
  progress: { phase() {} },
});

test("a download follows the redirect, and is kept only once it is a components file", async () => {
  const answers = [
    [404, ""],
    [200, "<html>Sign in</html>"],
    [200, "kind: Deployment\n"],
  ];
  const { url } = await testServer((request, response) => {
    if (request.url === "/v1/core.yaml") return response.writeHead(302, { location: "/asset" }).end();
    const [status, body] = answers.shift();
    return response.writeHead(status).end(body);
  });
  const session = sessionFor(`${url}/v1`);
  const get = () =>
    releaseFile(session, { project: "cluster-api", version: "v1.14.2", name: "core.yaml" }, testContext());
  await expect(get()).rejects.toMatchObject({
    message: `cannot download ${url}/v1/core.yaml: status 404`,
    remedy: expect.stringContaining("CAPD_COMPONENTS"),
  });
  await expect(get()).rejects.toThrow("not a components file");
  expect([(await get()).text, (await get()).text]).toEqual(["kind: Deployment\n", "kind: Deployment\n"]);
});

test("a login in the URL is in no error", async () => {
  const { url } = await testServer((_, response) => response.writeHead(404).end());
  const session = sessionFor(`${url.replace("//", "//me:hunter2@")}/v1/`);
  await expect(
    releaseFile(session, { project: "cluster-api", version: "v1.14.2", name: "core.yaml" }, testContext()),
  ).rejects.toMatchObject({ message: `cannot download ${url}/v1/core.yaml: status 404` });
});

test("a directory that lacks the file is named", async () => {
  await expect(
    releaseFile(
      sessionFor(scratch()),
      { project: "cluster-api", version: "v1.14.2", name: "core.yaml" },
      testContext(),
    ),
  ).rejects.toThrow(/^CAPD_COMPONENTS: there is no file .*core\.yaml/);
});
