import { z } from "zod";
import type { Family, Role } from "../kinds.js";
import * as cluster from "./cluster.js";
import { conditions, oldConditions, templateOf } from "./common.js";
import * as machine from "./machine.js";
import * as pool from "./pool.js";

export interface Schema {
  spec: z.ZodType;
  status?: z.ZodType;
}

interface Parts {
  shared: z.ZodObject;
  settings: z.ZodObject;
  status: z.ZodObject;
  inMemory?: z.ZodObject;
}

type Version = Record<"clusters" | "machines" | "pools", Parts>;

const CURRENT: Version = {
  clusters: cluster,
  machines: machine,
  pools: { ...pool, settings: machine.nodeSettings },
};

const failureDomains = z.record(z.string(), cluster.failureDomain).optional();
const readiness = {
  ready: z.boolean().optional(),
  conditions: oldConditions.optional(),
  v1beta2: z.object({ conditions: conditions.optional() }).optional(),
};
const moved = { initialization: true, deprecated: true } as const;

/** Fields that upstream's v1beta1 lacks are here as they are in v1beta2, so that a conversion loses nothing. */
const OLD: Version = {
  clusters: {
    ...cluster,
    shared: z.object({
      controlPlaneEndpoint: z
        .object({ host: z.string().optional(), port: z.int().meta({ format: "int32" }).optional() })
        .optional(),
    }),
    settings: cluster.settings.extend({ failureDomains }),
    status: cluster.status.omit(moved).extend({ ...readiness, failureDomains }),
  },
  machines: {
    ...machine,
    shared: z.object({ providerID: z.string().optional() }),
    status: machine.status.omit(moved).extend(readiness),
  },
  pools: { ...CURRENT.pools, status: pool.status.omit({ deprecated: true }).extend(readiness) },
};

function specOf(family: Family, { shared, settings, inMemory }: Parts): z.ZodType {
  if (family.name === "Docker")
    return shared.extend(inMemory ? settings.shape : { template: settings.optional() });
  const docker = settings.optional();
  if (!inMemory) return shared.extend({ backend: z.object({ docker }).optional() });
  const refused = inMemory.describe("Not supported. It is here so that admission can refuse it by name.");
  return shared.extend({ backend: z.object({ docker, inMemory: refused.optional() }) });
}

export function schemasOf(family: Family, version: "v1beta1" | "v1beta2"): Record<Role, Schema> {
  const { clusters, machines, pools } = version === "v1beta1" ? OLD : CURRENT;
  const plain = (parts: Parts): Schema => ({ spec: specOf(family, parts), status: parts.status });
  const template = (parts: Parts): Schema => ({
    spec: templateOf(specOf(family, parts), { emptyMetadata: version === "v1beta1" }),
  });
  return {
    clusters: plain(clusters),
    clusterTemplates: template(clusters),
    machines: plain(machines),
    machineTemplates: { ...template(machines), status: machine.offer },
    pools: plain(pools),
    poolTemplates: template(pools),
  };
}
