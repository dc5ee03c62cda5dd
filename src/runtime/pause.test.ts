import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch, testContext } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { DockerRuntime } from "./docker/runtime.js";
import { PodmanRuntime } from "./podman/runtime.js";

/** An engine with the container `a` in this state. It answers every POST with `refusal`, if one is given. */
async function engine(kind: string, Status: string, refusal?: string) {
  const socket = join(scratch(), "engine.sock");
  const posts = [];
  const Components = kind === "podman" ? [{ Name: "Podman Engine" }] : [];
  const State = { Status, StartedAt: "2026-01-01T00:00:00Z" };
  const container = { Name: "a", State, Config: {}, HostConfig: {}, NetworkSettings: {} };
  await testServer(({ method, url }, response) => {
    const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
    if (url === "/version") return answer(200, { ApiVersion: "1.41", Version: "5.8.0", Components });
    if (method === "GET") return answer(200, container);
    posts.push(url);
    return refusal ? answer(500, { message: refusal }) : answer(204);
  }, socket);
  const Runtime = kind === "podman" ? PodmanRuntime : DockerRuntime;
  return { runtime: new Runtime({ runtime: kind, socket, origin: "--socket" }), posts };
}

describe.each(["docker", "podman"])("on %s", (kind) => {
  test.each(["pause", "unpause"])("%s is one request", async (step) => {
    const { runtime, posts } = await engine(kind, "running");
    await runtime[step]("a", testContext());
    expect(posts).toEqual([`/v1.41/containers/a/${step}`]);
  });

  test.each([
    ["pause", "paused", "Container 1 is already paused", undefined],
    ["pause", "exited", "container state improper", "NotRunning"],
    ["pause", "running", "the freezer is missing", "EngineError"],
    ["pause", "paused", "no such container", "NotFound"],
    ["unpause", "running", "Container 1 is not paused", undefined],
    ["unpause", "exited", "Container 1 is not running", undefined],
    ["unpause", "paused", "the freezer is missing", "EngineError"],
    ["unpause", "running", "no such container", "NotFound"],
  ])("%s of a container that is %s, refused with %j, gives %s", async (step, state, refusal, code) => {
    const { runtime } = await engine(kind, state, refusal);
    expect(await runtime[step]("a", testContext()).catch((error) => error.code ?? error)).toBe(code);
  });
});

test.each([
  ["paused", ["unpause", "stop"]],
  ["running", ["stop"]],
])("Podman stops a container that is %s by %j", async (state, steps) => {
  const { runtime, posts } = await engine("podman", state);
  await runtime.stop("a", testContext());
  expect(posts).toEqual(steps.map((step) => `/v1.41/containers/a/${step}`));
});
