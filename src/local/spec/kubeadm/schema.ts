import { z } from "zod";
import { isDnsName } from "../../../base/objects.js";
import { labelFault, labelsInFlags } from "./labels.js";

/** What Cluster API lets a cluster say of kubeadm's configuration. It fills in the rest itself. */

const texts = z.array(z.string());
const scalar = z.union([z.string(), z.number(), z.boolean()], {
  error: "must be text, a number, true or false",
});
const flagName = z.string().regex(/^[a-z][\w.-]*$/i);

export const flags = z.record(flagName, scalar, {
  error: (issue) => (issue.code === "invalid_key" ? "is not a flag's name: leave out its dashes" : undefined),
});

/** Null removes a flag, as in any merge patch. */
const flagList = z
  .array(z.strictObject({ name: flagName, value: scalar.nullable() }))
  .refine((list) => new Set(list.map(({ name }) => name)).size === list.length, "names a flag twice");
const args = z.union([z.record(flagName, scalar.nullable()), flagList], {
  error: "must map flags, without dashes, to values, or list each name and value",
});
const kubeletArgs = args.superRefine((given, context) => {
  for (const [key, value] of labelsInFlags(given)) {
    const fault = labelFault(key, value);
    if (fault) context.addIssue(`in node-labels, ${JSON.stringify(`${key}=${value}`)} ${fault}`);
  }
});

/** A key with no value is a label whose value is empty. */
export const labelValue = z
  .string()
  .nullable()
  .transform((value) => value ?? "");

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
    kubeletExtraArgs: kubeletArgs,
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

/** The kubelet's fields that are text, and whose values look like numbers. */
const quantities = z.record(z.string(), scalar.nullable()).nullable();
const kubeletTexts = {
  systemReserved: quantities,
  kubeReserved: quantities,
  evictionHard: quantities,
  evictionSoft: quantities,
  evictionMinimumReclaim: quantities,
  reservedSystemCPUs: scalar.nullable(),
  containerLogMaxSize: scalar.nullable(),
};

function document<Kind extends string>(
  kind: Kind,
  shape: z.ZodRawShape,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> }> {
  // Guides for kind give the last two. Neither reaches kubeadm.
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
      encryptionAlgorithm: z.enum(["RSA-2048", "RSA-3072", "RSA-4096", "ECDSA-P256", "ECDSA-P384"]),
      featureGates: z.record(z.string(), z.boolean()),
      networking: some({
        dnsDomain: z
          .string()
          .refine((name) => name === "" || isDnsName(name), "is not a DNS name in lower case"),
        podSubnet: z.string(),
        serviceSubnet: z.string(),
      }),
    }),
    document("InitConfiguration", registration),
    document("JoinConfiguration", registration),
    z
      .looseObject(kubeletTexts)
      .partial()
      .extend({ kind: z.literal("KubeletConfiguration") }),
    z.looseObject({ kind: z.literal("KubeProxyConfiguration") }),
  ],
  {
    error: (issue) =>
      issue.code === "invalid_union"
        ? "must be ClusterConfiguration, InitConfiguration, JoinConfiguration, KubeletConfiguration or KubeProxyConfiguration"
        : undefined,
  },
);
