import assert from "node:assert/strict";
import { uninterruptible, type Context } from "../../base/context.js";
import { randomId } from "../../base/text.js";
import type { Login } from "../credentials.js";
import type { ContainerRuntime } from "../types.js";
import { contains, refused, same } from "./assertions.js";
import { casesOf, type Closable, type ContractCase, type Defer, type Topic } from "./case.js";

export interface PullHarness extends Closable {
  runtime: ContainerRuntime;
  /** A registry that the engine can reach. */
  host: string;
  /** Puts an image that the engine lacks there, with the tag `1`. It is private if a login is given. */
  publish: (login?: Omit<Login, "registry">) => Promise<{ repository: string; digest: string }>;
}

interface Fixture {
  harness: PullHarness;
  ctx: Context;
  defer: Defer;
}

interface Published {
  repository: string;
  digest: string;
  /** Resolves with how often it announced a pull. */
  ensure: (logins?: Partial<Login>[], image?: string) => Promise<number>;
}

const GOOD = { username: "ann", password: 'p:ä"ss>>>???' };
const STALE = { username: "ann", password: "expired" };

async function publish({ harness, ctx }: Fixture, login?: Omit<Login, "registry">): Promise<Published> {
  const { repository, digest } = await harness.publish(login);
  const ensure: Published["ensure"] = async (logins = [], image = `${repository}:1`) => {
    let count = 0;
    const complete = logins.map((each) => ({ registry: harness.host, ...each }));
    await harness.runtime.ensureImage(image, ctx, () => count++, complete);
    return count;
  };
  return { repository, digest, ensure };
}

async function pullsOnce(login: Omit<Login, "registry">, fixture: Fixture): Promise<void> {
  const { ensure } = await publish(fixture, login);
  same([await ensure([STALE, login]), await ensure()], [1, 0]);
}

const pulls: Topic<Fixture> = {
  "a private image is pulled once, with whichever login works: a password": (fixture) =>
    pullsOnce(GOOD, fixture),
  "a private image is pulled once, with whichever login works: an identity token": (fixture) =>
    pullsOnce({ identityToken: "refresh" }, fixture),

  async "a stale login does not stop a public pull"(fixture) {
    const { ensure } = await publish(fixture);
    same([await ensure([STALE]), await ensure()], [1, 0]);
  },

  async "a refusal says whether credentials were sent, and another registry's are not"(fixture) {
    const { ensure } = await publish(fixture, GOOD);
    for (const [login, words] of [
      [{ ...GOOD, registry: "other.invalid" }, "no credentials were sent"],
      [STALE, `credentials for ${fixture.harness.host} were sent`],
    ] as const) {
      const { message, remedy } = await refused(ensure([login]), "ImageUnavailable");
      contains(message, words);
      assert.match(remedy as string, /imagePullSecrets.*docker login/);
    }
  },

  async "beside a digest, a tag counts for nothing"(fixture) {
    const { harness, ctx, defer } = fixture;
    const { ensure, repository, digest } = await publish(fixture);
    const pinned = `${repository}:absent@${digest}`;
    same(
      [await ensure([], pinned), await ensure([], pinned), await ensure([], `${repository}@${digest}`)],
      [1, 0, 0],
    );
    const spec = {
      name: `contract-${randomId()}`,
      image: pinned,
      labels: {},
      network: "none",
      command: ["true"],
    };
    defer(() => harness.runtime.remove(spec.name, uninterruptible(ctx)));
    assert.equal((await harness.runtime.create(spec, ctx)).image, pinned);
    await ensure();
    await refused(ensure([], `${repository}:1@sha256:${"0".repeat(64)}`), "ImageUnavailable");
  },
};

/** What every `ContainerRuntime` has to do with a registry. Each case calls `open` once. */
export function pullContract(open: () => PullHarness | Promise<PullHarness>): ContractCase[] {
  return casesOf(pulls, open, (harness, ctx, defer) => ({ harness, ctx, defer }));
}
