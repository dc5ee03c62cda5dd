import { posix } from "node:path";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import type { Subnet } from "../types.js";
import type { CriClient } from "./client.js";

/** What does not change while the engine runs. */
export interface Host {
  description: string;
  /** The directory, beside the engine's own data, that holds our containers' volumes, files and logs. */
  root: string;
  cgroupParent: string;
  /** An exec in a container that has a terminal gets one too. */
  execsInheritTerminal: boolean;
  /** Its port mappings serve callers on 127.0.0.1. */
  mapsLoopback: boolean;
  /** Clusters have been run on its kind. */
  tested: boolean;
  /** Those of its CNI network, where it says. */
  subnets: Subnet[];
}

export async function askHost(client: CriClient, ctx: Context): Promise<Host> {
  const { runtimeName, runtimeVersion } = await client.call("Version", {}, ctx);
  const { info } = await client.call("Status", { verbose: true }, ctx);
  const images = (await client.call("ImageFsInfo", {}, ctx)).imageFilesystems[0]?.fsId?.mountpoint;
  if (!images?.startsWith("/"))
    throw new CapdError("EngineError", "the engine does not say where it keeps its data");
  // Only containerd reports its configuration, and only it needs to be told a parent in its driver's form.
  const { config = "", cniconfig = "" } = info;
  const ranges = [...cniconfig.matchAll(/subnet\\*": ?\\*"([\da-f.:]+\/\d+)/gi)].map(([, cidr = ""]) => cidr);
  const containerd = runtimeName === "containerd";
  return {
    description: `${runtimeName} ${runtimeVersion}`,
    root: posix.join(images, "../capd"),
    cgroupParent: !containerd ? "" : /"SystemdCgroup": ?true/.test(config) ? "system.slice" : "/capd",
    execsInheritTerminal: !containerd,
    mapsLoopback: containerd,
    tested: containerd,
    subnets: [...new Set(ranges)].map((cidr) => ({ cidr })),
  };
}
