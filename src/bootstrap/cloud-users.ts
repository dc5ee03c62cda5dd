import { z } from "zod";
import { isRecord } from "../base/objects.js";
import { checked } from "./decode.js";
import { accountField, accountId, accountName } from "./fields.js";
import type { PlanFile, PlanUser } from "./plan.js";

/** The kubeadm provider quotes nothing here, so YAML may have read a text as a number. */
function unquoted<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((value) => (typeof value === "number" ? String(value) : value), schema);
}

function list<T>(item: z.ZodType<T>, split = (text: string): string[] => [text]): z.ZodType<T[]> {
  const toList = (value: unknown): unknown => (typeof value === "string" ? split(value) : value || []);
  return unquoted(z.preprocess(toList, z.array(unquoted(item))));
}

const USER = z.object({
  name: unquoted(accountName),
  uid: unquoted(z.string().regex(/^\d+$/, "expected a number").transform(Number).pipe(accountId)).optional(),
  gecos: unquoted(accountField).optional(),
  homedir: accountField.optional(),
  shell: accountField.optional(),
  primary_group: unquoted(accountName).optional(),
  groups: list(accountName, (text) => text.split(/[,\s]+/).filter(Boolean)).optional(),
  passwd: unquoted(accountField).optional(),
  hashed_passwd: unquoted(accountField).optional(),
  lock_passwd: z.boolean().default(true),
  inactive: z.boolean().optional(),
  system: z.boolean().optional(),
  no_create_home: z.boolean().optional(),
  no_user_group: z.boolean().optional(),
  sudo: list(z.string()).optional(),
  ssh_authorized_keys: list(z.string()).optional(),
});

export interface CloudUser {
  user?: PlanUser;
  sudoRules: string[];
  skipped: string[];
}

export function toUser(entry: unknown, where: string): CloudUser {
  if (entry === "default") {
    return { sudoRules: [], skipped: [`${where} was skipped: a node image has no default user.`] };
  }
  const fields = Object.entries(isRecord(entry) ? entry : { name: entry }).filter(
    ([, value]) => value !== null,
  );
  // cloud-init takes a key with hyphens or with underscores.
  const given = Object.fromEntries(fields.map(([key, value]) => [key.replaceAll("-", "_"), value]));
  const user = checked(USER, given, where);
  return {
    user: {
      name: user.name,
      uid: user.uid,
      gecos: user.gecos,
      home: user.homedir,
      shell: user.shell,
      primaryGroup: user.primary_group,
      groups: user.groups ?? [],
      passwordHash: user.hashed_passwd ?? user.passwd,
      locked: user.lock_passwd,
      expired: user.inactive,
      system: user.system,
      noHome: user.no_create_home || user.system,
      noUserGroup: user.no_user_group,
      sshKeys: user.ssh_authorized_keys ?? [],
    },
    sudoRules: (user.sudo ?? []).map((rule) => `${user.name} ${rule}\n`),
    skipped: Object.keys(given)
      .filter((key) => !Object.hasOwn(USER.shape, key))
      .map((key) => `The cloud-config key "${key}" of ${where} is not supported, and was skipped.`),
  };
}

/** Where cloud-init keeps them. */
export function sudoersFiles(users: CloudUser[]): PlanFile[] {
  const content = Buffer.from(users.flatMap(({ sudoRules }) => sudoRules).join(""));
  return content.length > 0
    ? [{ path: "/etc/sudoers.d/90-cloud-init-users", content, mode: 0o440, append: true }]
    : [];
}
