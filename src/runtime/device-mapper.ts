/**
 * Whether a node needs the host's /dev/mapper, where its kubelet may look for the device under its root file system.
 * `backing` is the file system beneath the storage driver. Docker's containerd store does not name it.
 */
export function needsDeviceMapper(driver: string, backing: string | undefined): boolean {
  if (driver === "overlayfs" && backing === undefined) return true;
  return [driver, backing].some((name = "") => /^(btrfs|zfs|xfs|devicemapper)$/i.test(name));
}
