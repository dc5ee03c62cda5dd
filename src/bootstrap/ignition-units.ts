import type { IgnitionUnit } from "./ignition-schema.js";
import type { PlanUnit } from "./plan.js";
import { RKE2_UNIT } from "./rke2.js";
import { BECAUSE, skippedBecause } from "./skipped.js";

const BOOTSTRAP_UNITS = ["kubeadm.service", RKE2_UNIT];

const UNFIT: [RegExp, string][] = [
  [/\.(mount|automount|swap)$/, BECAUSE.mounts],
  [/^(ntpd?|chronyd?|systemd-timesyncd)\.service$/, BECAUSE.clock],
  [/^systemd-networkd[.-]/, BECAUSE.network],
];

/** Specification 2 appends a user's configuration to the provider's, so a unit may be listed more than once. */
export function toUnits(listed: IgnitionUnit[]): { units: PlanUnit[]; skipped: string[] } {
  const units = new Map<string, PlanUnit>();
  const skipped: string[] = [];
  for (const { name, contents, enable, enabled, mask, dropins } of listed) {
    const reason = UNFIT.find(([pattern]) => pattern.test(name))?.[1];
    if (reason) {
      skipped.push(skippedBecause(`The unit ${name}`, reason));
      continue;
    }
    const earlier = units.get(name);
    const added = dropins.flatMap((dropIn) =>
      dropIn.contents === undefined ? [] : [[dropIn.name, dropIn.contents] as const],
    );
    units.set(name, {
      name,
      contents: contents || earlier?.contents,
      dropIns: { ...earlier?.dropIns, ...Object.fromEntries(added) },
      enabled: enabled ?? (enable || earlier?.enabled),
      masked: mask ?? earlier?.masked,
      bootstraps: BOOTSTRAP_UNITS.includes(name),
    });
  }
  return { units: [...units.values()], skipped };
}
