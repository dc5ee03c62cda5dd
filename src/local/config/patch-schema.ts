import { z } from "zod";

/** What Cluster API lets a cluster say of kubeadm's configuration. It fills in the rest itself. */

const texts = z.array(z.string());
const scalar = z.union([z.string(), z.number(), z.boolean()], {
  error: "must be text, a number, true or false",
});
const flagName = z.string().regex(/^[a-z][\w.-]*$/i);

export const flags = z.record(flagName, scalar, {
  error: (issue) => (issue.code === "invalid_key" ? "is not a flag's name: leave out its dashes" : undefined),
});

const flagList = z
  .array(z.strictObject({ name: flagName, value: scalar }))
  .refine((list) => new Set(list.map(({ name }) => name)).size === list.length, "names a flag twice");
const args = z.union([flags, flagList], {
  error: "must map flags, without dashes, to values, or list each name and value",
});
const extraEnvs = z.array(z.strictObject({ name: z.string(), value: z.string() }));

const component = {
  extraArgs: args,
  extraEnvs,
  extraVolumes: z.array(
    z.strictObject({
      name: z.string(),
      hostPath: z.string(),
      mountPath: z.string(),
      readOnly: z.boolean().optional(),
      pathType: z.string().optional(),
    }),
  ),
};
const image = { imageRepository: z.string(), imageTag: z.string() };
const some = (shape: z.ZodRawShape): z.ZodObject => z.strictObject(shape).partial();

const registration = {
  nodeRegistration: some({
    kubeletExtraArgs: args,
    taints: z.array(
      z.strictObject({
        key: z.string(),
        value: z.string().optional(),
        effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
      }),
    ),
    ignorePreflightErrors: texts,
    imagePullPolicy: z.enum(["Always", "IfNotPresent", "Never"]),
    imagePullSerial: z.boolean(),
  }),
  skipPhases: texts,
  patches: z.strictObject({ directory: z.string() }),
};

function document<Kind extends string>(
  kind: Kind,
  shape: z.ZodRawShape,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> }> {
  // Old guides for kind give the last two, which mean nothing.
  return some({ ...shape, apiVersion: z.string(), metadata: z.unknown() }).extend({
    kind: z.literal(kind),
  }) as never;
}

export const kubeadmPatch = z.discriminatedUnion(
  "kind",
  [
    document("ClusterConfiguration", {
      apiServer: some({ ...component, certSANs: texts }),
      controllerManager: some(component),
      scheduler: some(component),
      etcd: some({ local: some({ ...image, extraArgs: args, extraEnvs, dataDir: z.string() }) }),
      dns: some(image),
      imageRepository: z.string(),
      featureGates: z.record(z.string(), z.boolean()),
      networking: some({ dnsDomain: z.string() }),
    }),
    document("InitConfiguration", registration),
    document("JoinConfiguration", registration),
    z.looseObject({ kind: z.literal("KubeletConfiguration") }),
    z.looseObject({ kind: z.literal("KubeProxyConfiguration") }),
  ],
  {
    error: (issue) =>
      issue.code === "invalid_union"
        ? "must be ClusterConfiguration, InitConfiguration, JoinConfiguration, KubeletConfiguration or KubeProxyConfiguration"
        : undefined,
  },
);
