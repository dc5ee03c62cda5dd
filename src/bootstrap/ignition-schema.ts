import { posix } from "node:path";
import { z } from "zod";
import { accountField, accountId, accountName } from "./fields.js";

/** What we read of Ignition's specifications 2 and 3. They differ in few of these fields, so one schema serves. */

function list<T>(item: z.ZodType<T>): z.ZodDefault<z.ZodArray<z.ZodType<T>>> {
  return z.array(item).default([]);
}

const text = z.string().optional();
const flag = z.boolean().optional();
const ignored = list(z.unknown());
const mode = z.int().min(0).max(0o7777).optional();

const resource = z.object({
  source: text,
  compression: text,
  verification: z.object({ hash: text }).optional(),
});
const account = z
  .object({ id: accountId.optional(), name: accountName.or(z.literal("")).optional() })
  .optional();

const node = z.object({
  path: z
    .string()
    .regex(/^\/[^\p{Cc}]*$/u, "expected an absolute path")
    .transform((path) => posix.resolve(path)),
  /** Specification 2 only. */
  filesystem: text,
  user: account,
  group: account,
});

const file = node.extend({
  mode,
  contents: resource.optional(),
  /** A flag in specification 2, and further contents in 3. */
  append: z.union([z.boolean(), z.array(resource)]).optional(),
});

const unit = z.object({
  name: z.string().regex(/^\w[\w:.@\\-]*\.[a-z]+$|^-\.\w+$/, "expected the name of a unit"),
  contents: text,
  enable: flag,
  enabled: flag,
  mask: flag,
  dropins: list(
    z.object({ name: z.string().regex(/^[^/\p{Cc}]+\.conf$/u, "expected NAME.conf"), contents: text }),
  ),
});

const user = z.object({
  name: accountName,
  uid: accountId.optional(),
  gecos: accountField.optional(),
  homeDir: accountField.optional(),
  shell: accountField.optional(),
  primaryGroup: accountName.optional(),
  groups: list(accountName),
  passwordHash: accountField.optional(),
  sshAuthorizedKeys: list(z.string()),
  system: flag,
  noCreateHome: flag,
  noUserGroup: flag,
  shouldExist: flag,
});

const group = z.object({ name: accountName, gid: accountId.optional(), system: flag, shouldExist: flag });

export const IGNITION = z.object({
  ignition: z.object({
    version: z.string().regex(/^[23]\.\d+\.\d+/, "expected specification 2.x or 3.x"),
    config: z
      .object({ replace: resource.optional(), append: list(resource), merge: list(resource) })
      .prefault({}),
  }),
  storage: z
    .object({
      files: list(file),
      directories: list(node.extend({ mode })),
      links: list(node.extend({ target: z.string().regex(/^[^\p{Cc}]+$/u, "expected a path"), hard: flag })),
      disks: ignored,
      raid: ignored,
      luks: ignored,
      filesystems: ignored,
    })
    .prefault({}),
  systemd: z.object({ units: list(unit) }).prefault({}),
  passwd: z.object({ users: list(user), groups: list(group) }).prefault({}),
  networkd: z.object({ units: ignored }).prefault({}),
  kernelArguments: z.object({ shouldExist: ignored, shouldNotExist: ignored }).prefault({}),
});

export type Ignition = z.output<typeof IGNITION>;
export type IgnitionResource = z.output<typeof resource>;
export type IgnitionNode = z.output<typeof node>;
export type IgnitionFile = z.output<typeof file>;
export type IgnitionUnit = z.output<typeof unit>;
export type IgnitionUser = z.output<typeof user>;
