export const TENANT_ID = /^[a-z0-9]+(-[a-z0-9]+)*$/;
export const MAX_TENANT_ID_LENGTH = 40;

export function isTenantId(text: string): boolean {
  return text.length <= MAX_TENANT_ID_LENGTH && TENANT_ID.test(text);
}
