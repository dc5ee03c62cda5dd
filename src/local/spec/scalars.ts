import { z } from "zod";
import { isRecord } from "../../base/objects.js";
import { PlainScalar } from "../../base/yaml-schema.js";

type Schema = z.core.$ZodType;

/** What a schema may turn out to be for this value, without its wrappers. */
function optionsOf(schema: Schema, value: unknown): Schema[] {
  if (schema instanceof z.ZodOptional) return optionsOf(schema.unwrap(), value);
  if (schema instanceof z.ZodNullable) return [z.null(), ...optionsOf(schema.unwrap(), value)];
  if (schema instanceof z.ZodPipe) return optionsOf(schema.in, value);
  if (schema instanceof z.ZodDiscriminatedUnion && isRecord(value)) {
    const key = schema.def.discriminator;
    const fits = (field: Schema): boolean => z.safeParse(field, value[key]).success;
    return schema.options.filter((option) => fieldOf(option, key).some(fits));
  }
  return schema instanceof z.ZodUnion
    ? schema.options.flatMap((option) => optionsOf(option, value))
    : [schema];
}

function fieldOf(schema: Schema, key: string): Schema[] {
  if (schema instanceof z.ZodRecord) return [schema.valueType];
  if (schema instanceof z.ZodUnknown) return [schema];
  if (!(schema instanceof z.ZodObject)) return [];
  return [(Object.hasOwn(schema.shape, key) ? schema.shape[key] : schema.def.catchall) ?? []].flat();
}

/**
 * The value as its schema means it, which is how Go's readers fill a struct. An unquoted scalar is the text as typed
 * wherever text is taken. A field with no value counts as absent, unless the schema gives null a meaning.
 */
export function resolveScalars(value: unknown, schemas: readonly Schema[]): unknown {
  const options = schemas.flatMap((schema) => optionsOf(schema, value));
  if (value instanceof PlainScalar)
    return options.some((option) => option instanceof z.ZodString) ? value.text : value.value;
  if (value === null)
    return options.some((option) => option instanceof z.ZodNull || option instanceof z.ZodUnknown)
      ? null
      : undefined;
  if (Array.isArray(value)) {
    const items = options.map((option) => (option instanceof z.ZodArray ? option.element : option));
    return value.map((item) => resolveScalars(item, items));
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [
    key,
    resolveScalars(
      inner,
      options.flatMap((option) => fieldOf(option, key)),
    ),
  ]);
  return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
}
