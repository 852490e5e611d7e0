/** Apart from the schema, so that the audit object can use it without loading zod at start-up. */
export const DEFAULT_RETENTION_DAYS = 30;
