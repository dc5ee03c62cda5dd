import type { Session } from "../host/session.js";
import type { ClusterSpec } from "../spec/types.js";

/** Its downloads trust the roots of `--ca-cert` too. */
export function withRoots(session: Session, { values }: ClusterSpec): Session {
  return { ...session, roots: values.settings.caCertificates };
}
