import { expect, onTestFinished, test } from "vitest";
import { randomId } from "../../src/base/text.js";
import type { ContainerRuntime } from "../../src/runtime/types.js";
import { rootContext, testContext } from "./context.js";

export interface PullHarness {
  runtime: ContainerRuntime;
  /** A registry that the engine can reach. */
  host: string;
  /** Puts an image that the engine lacks there, with the tag `1`. It is private if a login is given. */
  publish: (login?: object) => Promise<{ repository: string; digest: string }>;
}

/** What every `ContainerRuntime` has to do with a registry. */
export function pullContract(open: () => PullHarness | Promise<PullHarness>) {
  const good = { username: "ann", password: 'p:ä"ss>>>???' };
  const stale = { username: "ann", password: "expired" };

  async function setUp(login?: object) {
    const { runtime, host, publish } = await open();
    const { repository, digest } = await publish(login);
    const ctx = testContext();
    /** Resolves with how often it announced a pull. */
    const ensure = async (logins = [], image = `${repository}:1`) => {
      let pulls = 0;
      await runtime.ensureImage(
        image,
        ctx,
        () => pulls++,
        logins.map((each) => ({ registry: host, ...each })),
      );
      return pulls;
    };
    return { runtime, ctx, host, repository, digest, ensure };
  }

  test.each([good, { identityToken: "refresh" }])(
    "a private image is pulled once, with whichever login works: %j",
    async (login) => {
      const { ensure } = await setUp(login);
      expect([await ensure([stale, login]), await ensure()]).toEqual([1, 0]);
    },
  );

  test("a stale login does not stop a public pull", async () => {
    const { ensure } = await setUp();
    expect([await ensure([stale]), await ensure()]).toEqual([1, 0]);
  });

  test("a refusal says whether credentials were sent, and another registry's are not", async () => {
    const { ensure, host } = await setUp(good);
    const refusal = (words) => ({
      code: "ImageUnavailable",
      message: expect.stringContaining(words),
      remedy: expect.stringMatching(/imagePullSecrets.*docker login/),
    });
    await expect(ensure([{ ...good, registry: "other.invalid" }])).rejects.toMatchObject(
      refusal("no credentials were sent"),
    );
    await expect(ensure([stale])).rejects.toMatchObject(refusal(`credentials for ${host} were sent`));
  });

  test("beside a digest, a tag counts for nothing", async () => {
    const { runtime, ctx, ensure, repository, digest } = await setUp();
    const pinned = `${repository}:absent@${digest}`;
    expect([
      await ensure([], pinned),
      await ensure([], pinned),
      await ensure([], `${repository}@${digest}`),
    ]).toEqual([1, 0, 0]);
    const spec = {
      name: `contract-${randomId()}`,
      image: pinned,
      labels: {},
      network: "none",
      command: ["true"],
    };
    onTestFinished(() => runtime.remove(spec.name, rootContext()));
    expect((await runtime.create(spec, ctx)).image).toBe(pinned);
    await ensure();
    await expect(ensure([], `${repository}:1@sha256:${"0".repeat(64)}`)).rejects.toMatchObject({
      code: "ImageUnavailable",
    });
  });
}
