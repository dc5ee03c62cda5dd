import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual, promisify } from "node:util";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { onTestFinished } from "vitest";
import { METHODS } from "../../src/runtime/cri/client.js";
import { CriRuntime } from "../../src/runtime/cri/runtime.js";
import { scratch } from "./context.js";

export const criAt = (socket) => new CriRuntime({ runtime: "cri", socket, origin: "--socket" });

/** Answers these calls and no others. One that throws gives its message, and its `status` if it has one. */
export async function serveCri(answers, socket = join(scratch(), "cri.sock")) {
  const server = new Server();
  const handlers = Object.keys(answers).map((name) => [
    name,
    async ({ request }, reply) => {
      try {
        reply(null, (await answers[name](request)) ?? {});
      } catch (error) {
        reply({ code: error.status ?? status.UNKNOWN, details: error.message });
      }
    },
  ]);
  server.addService(Object.fromEntries(METHODS), Object.fromEntries(handlers));
  await promisify(server.bindAsync.bind(server))(`unix:${socket}`, ServerCredentials.createInsecure());
  onTestFinished(() => server.forceShutdown());
  return criAt(socket);
}

const RUNNING = "CONTAINER_RUNNING";

/**
 * A CRI engine with the habits of `containerd` or `cri-o`. Execs and relays are processes of this host, with our own
 * paths led into a scratch directory, and every sandbox has the address 127.0.0.1. `answers` can be changed.
 */
export async function criEngine(runtimeName: string) {
  const directory = scratch();
  const [sandboxes, processes] = [new Map(), new Map()];
  /** The processes that the stop of a sandbox found running. */
  const awaited = [];
  const crio = runtimeName === "cri-o";
  let count = 0;
  const get = (map, id) => {
    if (map.has(id)) return map.get(id);
    throw Object.assign(new Error(`${id}: not found`), { status: status.NOT_FOUND });
  };
  const inSandbox = (id) => [...processes.values()].filter(({ podSandboxId }) => podSandboxId === id);
  const here = ({ config }, argv) => {
    const shared = config.mounts.find(({ containerPath }) => containerPath === "/.capd")?.hostPath;
    return argv.map((arg) => arg.replace(/^\/\.capd/, shared).replace(/^node$/, process.execPath));
  };
  const end = async (each) => {
    each.state = "CONTAINER_EXITED";
    if (each.child?.kill()) await once(each.child, "exit");
  };
  onTestFinished(async () => {
    await Promise.all([...processes.values()].map(end));
  });

  const answers: Record<string, (request?) => unknown> = {
    Version: () => ({ runtimeName, runtimeVersion: "1.2.3" }),
    Status: () => ({}),
    ImageFsInfo: () => ({ imageFilesystems: [{ fsId: { mountpoint: join(directory, "images") } }] }),
    ImageStatus: () => ({ image: { id: "1" } }),
    ListPodSandbox: () => ({ items: [...sandboxes.values()] }),
    ListContainers: () => ({ containers: [...processes.values()] }),
    PodSandboxStatus: () => ({ status: { network: { ip: "127.0.0.1" } } }),
    ContainerStatus: ({ containerId }) => ({ status: get(processes, containerId) }),
    RunPodSandbox({ config }) {
      const id = `sandbox${++count}`;
      sandboxes.set(id, { ...config, id, state: "SANDBOX_READY", createdAt: Date.now() * 1e6 });
      return { podSandboxId: id };
    },
    async StopPodSandbox({ podSandboxId }) {
      get(sandboxes, podSandboxId).state = "SANDBOX_NOTREADY";
      awaited.push(...inSandbox(podSandboxId).filter(({ state }) => state === RUNNING));
      await Promise.all(inSandbox(podSandboxId).map(end));
    },
    RemovePodSandbox({ podSandboxId }) {
      sandboxes.delete(podSandboxId);
      for (const { id } of inSandbox(podSandboxId)) processes.delete(id);
    },
    CreateContainer({ podSandboxId, config }) {
      if (crio && config.image.userSpecifiedImage !== config.image.image)
        throw new Error("the signature policy needs the image's name as the user gave it");
      const { metadata, annotations } = config;
      if (inSandbox(podSandboxId).some((each) => isDeepStrictEqual(each.metadata, metadata)))
        throw new Error("name is reserved");
      const id = `process${++count}`;
      processes.set(id, {
        id,
        podSandboxId,
        metadata,
        annotations,
        config,
        state: "CONTAINER_CREATED",
        createdAt: Date.now() * 1e6,
      });
      return { containerId: id };
    },
    StartContainer({ containerId }) {
      const each = get(processes, containerId);
      each.state = RUNNING;
      const [program, ...args] = here(each, each.config.command);
      if (program === process.execPath) each.child = spawn(program, args, { env: envOf(each) });
    },
    StopContainer: ({ containerId }) => end(get(processes, containerId)),
    RemoveContainer: ({ containerId }) => void processes.delete(containerId),
    async ExecSync({ containerId, cmd }) {
      const each = get(processes, containerId);
      const [program, ...args] = here(each, cmd);
      const options = { encoding: "buffer", maxBuffer: 2 ** 26, env: envOf(each) };
      const { code = 0, stdout, stderr } = await promisify(execFile)(program, args, options).catch((e) => e);
      if (stdout.length + stderr.length > 2 ** 24) {
        const message = "grpc: trying to send message larger than max (16777221 vs. 16777216)";
        throw Object.assign(new Error(message), { status: status.RESOURCE_EXHAUSTED });
      }
      if (!crio || !each.config.tty) return { exitCode: code, stdout, stderr };
      return { exitCode: code, stdout: Buffer.from(`${stdout}${stderr}`.replaceAll("\n", "\r\n")) };
    },
  };

  /** Node in a process sees that process's own /capd.key and /capd.relay. */
  const envOf = ({ id }) => ({
    PATH: process.env.PATH,
    NODE_OPTIONS: `--require ${preload}`,
    OWN: join(directory, id),
  });
  const preload = join(directory, "own-files.cjs");
  writeFileSync(preload, OWN_FILES);

  const socket = join(directory, "cri.sock");
  const runtime = await serveCri(answers, socket);
  /** Removes sandboxes behind the adapter's back. */
  const wipe = async (chosen = (_) => true) => {
    for (const { id } of [...sandboxes.values()].filter(chosen)) {
      await answers.StopPodSandbox({ podSandboxId: id });
      answers.RemovePodSandbox({ podSandboxId: id });
    }
  };
  return { runtime, socket, answers, sandboxes, processes, awaited, wipe, root: join(directory, "capd") };
}

const OWN_FILES = String.raw`const fs = require("node:fs");
const own = (path) => (typeof path === "string" ? path.replace(/^\/capd\./, process.env.OWN + ".") : path);
for (const name of ["existsSync", "readFileSync", "writeFileSync", "createReadStream"]) {
  const call = fs[name];
  fs[name] = (path, ...rest) => call(own(path), ...rest);
}
for (const name of ["link", "stat"]) {
  const call = fs.promises[name];
  fs.promises[name] = (...paths) => call(...paths.map(own));
}`;
