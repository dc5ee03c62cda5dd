import type { ContainerSpec } from "../types.js";

const CAPABILITIES = { system: "000001ffffffffff", root: "00000000a80425fb", user: "0000000000000000" };

export function isRoot({ user = "0" }: ContainerSpec): boolean {
  return /^(0|root)(:|$)/.test(user);
}

/** A file in which the kernel tells a process what its container was given. Undefined for any other path. */
export function procFile(spec: ContainerSpec, path: string): string | undefined {
  const { name, hostname = name, user = "0", access, mounts = [], sysctls = {} } = spec;
  const [uid = "0", gid = "0"] = user.split(":");
  const capabilities = CAPABILITIES[!isRoot(spec) ? "user" : access === "system" ? "system" : "root"];
  const mountinfo = mounts.map((mount, index) => {
    const [root, options] =
      mount.type === "bind" ? [mount.source, mount.readOnly ? "ro" : "rw"] : ["/", "rw"];
    return `${index + 2} 1 0:0 ${root} ${mount.target} ${options} - ${mount.type} fake rw\n`;
  });
  return new Map([
    ...Object.entries(sysctls).map(
      ([key, value]) => [`/proc/sys/${key.replaceAll(".", "/")}`, `${value}\n`] as const,
    ),
    ["/proc/sys/kernel/hostname", `${hostname}\n`],
    [
      "/proc/self/status",
      `Name:\tfake\nUid:${`\t${uid}`.repeat(4)}\nGid:${`\t${gid}`.repeat(4)}\nCapEff:\t${capabilities}\n`,
    ],
    ["/proc/self/mountinfo", mountinfo.join("")],
  ]).get(path);
}
