export const A2UI_MIME_TYPE = "application/a2ui+json";
