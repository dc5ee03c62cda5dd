import { join } from "node:path";
import { randomId } from "../../src/base/text.js";
import { LAB } from "../../test/support/prerequisites.js";
import { ctx, location, runtime, TOOLS_IMAGE } from "./engine.js";

const same = (path) => ({ type: "bind", source: path, target: path });

/** A pipeline's two ways to the lab's Docker. */
export const WAYS = {
  socket: { mounts: [{ ...same(location.socket), target: "/var/run/docker.sock" }] },
  tcp: {
    mounts: [same(join(LAB, "remote/tls"))],
    env: {
      DOCKER_HOST: "tcp://192.0.2.1:2376",
      DOCKER_TLS_VERIFY: "1",
      DOCKER_CERT_PATH: join(LAB, "remote/tls"),
    },
  },
};

/** A job's container on the engine's default network, with `directory` as its checkout. */
export async function startJob({ mounts, env }, directory: string) {
  const name = `job-${randomId()}`;
  await runtime.create(
    {
      name,
      image: TOOLS_IMAGE,
      network: "bridge",
      labels: {},
      command: ["sleep", "3600"],
      mounts: [...mounts, same(directory), same(join(LAB, "components"))],
      env: { ...env, CAPD_COMPONENTS: join(LAB, "components"), CAPD_HOME: "/capd-home", HOME: "/root" },
    },
    ctx,
  );
  await runtime.start(name, ctx);
  return {
    address: (await runtime.find(name, ctx)).addresses.ipv4,
    /** Rejects unless it succeeds. */
    async shell(script: string) {
      const argv = ["sh", "-ec", `cd "$0"\n${script}`, directory];
      const { exitCode, stdout, stderr } = await runtime.exec(name, { argv }, ctx);
      if (exitCode !== 0) throw new Error(`${script}\n${stdout.toString()}${stderr.toString()}`);
      return { stdout: stdout.toString(), stderr: stderr.toString() };
    },
    end: () => runtime.remove(name, ctx),
  };
}
