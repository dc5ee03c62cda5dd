import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { LABEL } from "../../src/base/labels.js";
import { scratch } from "./context.js";
import { testServer } from "./http.js";

const INFO = { ID: "stub", ServerVersion: "26.1.5", OperatingSystem: "", NCPU: 8, MemTotal: 2 ** 35 };
const NETWORK = {
  Name: "capd",
  IPAM: { Config: [{ Subnet: "127.77.0.0/16", IPRange: "127.77.0.0/17" }] },
};

/**
 * Just enough of Docker's API for the built command, in another process, to get as far as starting a container,
 * which is refused. It has every image. `parts` are those of a plane that it claims to run.
 */
export async function dockerStub(parts: readonly string[] = []) {
  const containers = new Map();
  const add = (name, Status, Labels, Networks = {}) =>
    containers.set(name, {
      Id: name,
      Name: `/${name}`,
      State: { Status },
      Config: { Labels },
      HostConfig: {},
      NetworkSettings: { Networks },
    });
  for (const part of parts) add(part, "running", { [LABEL.part]: part });
  /** The archives that were put into containers. */
  const archives: Buffer[] = [];

  function answer(method, { pathname, searchParams }, body) {
    const [, , kind, name, action] = pathname.split("/");
    if (pathname === "/version") return { ApiVersion: "1.45" };
    if (kind === "info") return INFO;
    if (kind === "images" || kind === "volumes") return {};
    if (kind === "networks") return name ? NETWORK : [];
    if (name === "json")
      return searchParams.get("filters")?.includes(LABEL.part) ? [...containers.values()] : [];
    if (name === "create") {
      const { Labels, NetworkingConfig } = JSON.parse(body);
      add(searchParams.get("name"), "created", Labels, NetworkingConfig.EndpointsConfig);
      return { Id: searchParams.get("name") };
    }
    if (action === "archive") return archives.push(body);
    if (action === "start") throw new Error("the stub starts nothing");
    return method === "DELETE" ? containers.delete(name) : containers.get(name);
  }

  async function serve(request, response) {
    try {
      const reply = answer(request.method, new URL(request.url, "http://engine"), await buffer(request));
      response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply ?? {}));
    } catch ({ message }) {
      response.writeHead(500).end(JSON.stringify({ message }));
    }
  }

  const socket = join(scratch(), "docker.sock");
  await testServer((request, response) => void serve(request, response), socket);
  return { socket, archives };
}
