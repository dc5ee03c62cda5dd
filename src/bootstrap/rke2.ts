import type { BootstrapPlan } from "./plan.js";
import { BECAUSE, skippedBecause } from "./skipped.js";

export const RKE2_UNIT = "rke2-install.service";

const STAND_INS = "/usr/local/lib/capd/no-selinux";
const SELINUX_TOOLS = ["setenforce", "restorecon", "semanage"];
const PATH = `${STAND_INS}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`;

/**
 * The RKE2 provider's Ignition script stops unless SELinux's tools succeed. A node image has none, and real
 * ones would switch the host's enforcement, so that unit alone finds ones that do nothing.
 */
export function adaptRke2(plan: BootstrapPlan): BootstrapPlan {
  if (!plan.units?.some(({ name }) => name === RKE2_UNIT)) return plan;
  const content = Buffer.from("#!/bin/sh\n");
  const dropIn = { "00-capd.conf": `[Service]\nEnvironment=PATH=${PATH}\n` };
  return {
    ...plan,
    files: [
      ...plan.files,
      ...SELINUX_TOOLS.map((tool) => ({ path: `${STAND_INS}/${tool}`, content, mode: 0o755, append: false })),
    ],
    units: plan.units.map((unit) =>
      unit.name === RKE2_UNIT ? { ...unit, dropIns: { ...dropIn, ...unit.dropIns } } : unit,
    ),
    skipped: [...plan.skipped, skippedBecause(`The SELinux setup of ${RKE2_UNIT}`, BECAUSE.kernel)],
  };
}
