/** Carries the upstream's settings from the relay to the user's object, which knows no policy. */
export const SSE_SETTINGS_HEADER = "sallyport-sse-settings";

export interface SseSettings {
  tenant: string;
  idleSeconds: number;
  timeoutSeconds: number;
}
