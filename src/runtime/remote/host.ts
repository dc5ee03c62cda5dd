import { hostOf, urlOf, type EngineLocation } from "../location.js";

/** Where the ports that we publish for ourselves are bound on the engine's host, and how we reach them there. */
export interface EngineHost {
  bind: string;
  name: string;
}

export const THIS_HOST: EngineHost = { bind: "127.0.0.1", name: "127.0.0.1" };

export async function engineHost(location: EngineLocation): Promise<EngineHost> {
  const url = urlOf(location);
  if (!url) return THIS_HOST;
  return hostNamed(url.protocol === "ssh:" ? await (await import("./ssh.js")).sshHost(url) : hostOf(url));
}

export function hostNamed(name: string): EngineHost {
  if (/^(localhost|127(\.\d+){3}|::1)$/.test(name)) return THIS_HOST;
  return { bind: bindFor(name), name };
}

/** For a remote host, every address of its family: behind NAT, it does not have the one that we call. */
export function bindFor(name: string): string {
  return name.includes(":") ? "::" : "0.0.0.0";
}
