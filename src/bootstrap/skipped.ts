/** Why a container cannot do what bootstrap data may ask of a machine. */
export const BECAUSE = {
  clock: "a container cannot set the time, since its clock is the host's",
  disks: "a container cannot partition or format disks, since it has none of its own",
  mounts: "a container cannot mount disks, since it has none of its own. Use the machine's extraMounts",
  network: "a container cannot configure its network, which the engine sets up",
  kernel: "a container cannot change the kernel, which is the host's",
};

export function skippedBecause(what: string, reason: string): string {
  return `${what} was skipped: ${reason}.`;
}
