/** Endings for which English, and so Cluster API's inflector, has more than one habit. */
const UNCERTAIN =
  /([aiofz]|um|fe|ae|[ei]x|[aeo]ux|(ea|ie|ia)us?|quy|is|([bcdeinp]|ct|ll)us|[^i]on|rion|lion|m[ae]n|ren|child|people|foot|feet|tooth|teeth|goose|geese|ouse|[cdlmr]ice|die|ox|oxen|fish|sheep|deer|moose|swine|trout|shrimp|craft|equipment|information|money|you|alias)$/;

/** The plural by which Cluster API looks a kind's CRD up, or undefined where we cannot be sure of it. */
export function pluralOf(kind: string): string | undefined {
  const word = kind.toLowerCase();
  if (UNCERTAIN.test(word)) return undefined;
  if (/(ss|us|ch|sh|x)$/.test(word)) return `${word}es`;
  if (/[^aeou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return word.endsWith("s") ? word : `${word}s`;
}
