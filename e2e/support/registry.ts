import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { ignoring } from "../../src/base/errors.js";
import { randomId, toBase64 } from "../../src/base/text.js";
import { packFiles } from "../../src/runtime/archive.js";
import { openRuntime } from "../../src/runtime/discover.js";
import { DockerApi } from "../../src/runtime/docker/api.js";
import { ctx } from "./engine.js";
import { start } from "./user.js";

const TYPE = "application/vnd.docker";

export const LOGIN = { username: "ann", password: 'p:ä"ss>>>???' };

/**
 * A registry for one test. It serves images that nobody has seen before, below any path, and gives tokens as
 * the public registries do: to anyone who sends nothing, but not for a wrong login.
 */
async function testRegistry(address: string, architecture: string) {
  const blobs = new Map<string, Buffer>();
  const repositories = new Map();
  /** Each `USER:PASSWORD` or identity token that was sent. */
  const received = new Set<string>();
  const requests: string[] = [];
  const store = (content: Buffer, mediaType: string) => {
    const digest = `sha256:${createHash("sha256").update(content).digest("hex")}`;
    blobs.set(digest, content);
    return { mediaType, size: content.length, digest };
  };

  async function grant(request) {
    const form = new URLSearchParams(Buffer.concat(await request.toArray()).toString());
    const basic = Buffer.from(
      request.headers.authorization?.slice("Basic ".length) ?? "",
      "base64",
    ).toString();
    const sent =
      form.get("refresh_token") ??
      (form.has("password") ? `${form.get("username")}:${form.get("password")}` : basic);
    if (sent) received.add(sent);
    const known = !sent || [...repositories.values()].some(({ secret }) => secret === sent);
    return known ? `t${toBase64(sent)}` : undefined;
  }

  async function answer(request, response) {
    requests.push(request.url);
    const refuse = (status: number, code: string) =>
      response
        .writeHead(status, {
          "content-type": "application/json",
          "www-authenticate": `Bearer realm="http://${host}/token",service="test"`,
        })
        .end(JSON.stringify({ errors: [{ code, message: code.toLowerCase() }] }));
    if (request.url.startsWith("/token")) {
      const token = await grant(request);
      return token
        ? response.end(JSON.stringify({ token, access_token: token }))
        : refuse(401, "UNAUTHORIZED");
    }
    const [, name, kind, reference] = /([^/]+)\/(manifests|blobs)\/([^/?]+)/.exec(request.url) ?? [];
    const { secret, manifest } = repositories.get(name) ?? {};
    const { authorization } = request.headers;
    if (!authorization || (secret && authorization !== `Bearer t${toBase64(secret)}`))
      return refuse(401, "UNAUTHORIZED");
    const digest = reference === "1" ? manifest?.digest : reference;
    const content = blobs.get(digest);
    if (!content) return refuse(404, "MANIFEST_UNKNOWN");
    const type = kind === "manifests" ? manifest.mediaType : "application/octet-stream";
    return response
      .writeHead(200, {
        "content-type": type,
        "content-length": content.length,
        "docker-content-digest": digest,
      })
      .end(content);
  }

  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `${address}:${server.address().port}`;

  /** Makes a repository with the one tag `1`, private if a login is given. */
  async function publish(login?) {
    const name = `app-${randomId()}`;
    const tar = await packFiles([{ path: "/name", content: name, mode: 0o644 }], new Date(0));
    const rootfs = { type: "layers", diff_ids: [store(tar, "").digest] };
    const config = Buffer.from(JSON.stringify({ architecture, os: "linux", config: {}, rootfs }));
    const mediaType = `${TYPE}.distribution.manifest.v2+json`;
    const content = {
      schemaVersion: 2,
      mediaType,
      config: store(config, `${TYPE}.container.image.v1+json`),
      layers: [store(gzipSync(tar), `${TYPE}.image.rootfs.diff.tar.gzip`)],
    };
    const manifest = store(Buffer.from(JSON.stringify(content)), mediaType);
    const secret = login && (login.identityToken ?? `${login.username}:${login.password}`);
    repositories.set(name, { secret, manifest });
    return { name, repository: `${host}/${name}`, digest: manifest.digest, id: content.config.digest };
  }

  return { host, publish, received, requests };
}

/** Engines speak plain HTTP to a registry on their loopback. What this one pulls from it is removed afterwards. */
export async function openRegistry(location, address = "127.0.0.1") {
  const registry = await testRegistry(address, (await (await openRuntime(location)).info(ctx)).architecture);
  const remove = (image: string) =>
    location.runtime === "cri"
      ? start(["crictl", "--runtime-endpoint", `unix://${location.socket}`, "rmi", image]).done
      : new DockerApi(location).bytes(
          { method: "DELETE", path: `/images/${image}`, query: { force: "1" } },
          ctx,
        );
  const publish = async (login?) => {
    const published = await registry.publish(login);
    onTestFinished(async () => {
      for (const image of [`${published.repository}:1`, `${published.repository}@${published.digest}`])
        await remove(image).catch(ignoring("NotFound", "ImageUnavailable"));
    });
    return published;
  };
  return { ...registry, publish };
}
