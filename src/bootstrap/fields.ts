import { z } from "zod";

/** Values that go into the colon-separated lines of /etc/passwd and /etc/shadow, in either format. */

export const accountName = z.string().regex(/^\w[\w.@-]*\$?$/, "expected the name of a user or group");
export const accountField = z.string().regex(/^[^:\p{Cc}]*$/u, "expected one line with no colon");
export const accountId = z.int().nonnegative();
