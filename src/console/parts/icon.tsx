import type { JSX } from "preact";

const PATHS = {
  gate: "M4 21V4h4v2h2V4h4v2h2V4h4v17h-5v-6a3 3 0 0 0-6 0v6z",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  approvals: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M8 12.5l2.7 2.7L16 9.5",
  history: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3.5 2",
  editor: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  playground: "M7 4.5v15L19.5 12z",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18v18M12 8h4M12 12h6M12 16h4",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  key: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8M11 13l9-9M16.5 7.5l3 3",
  close: "M6 6l12 12M18 6L6 18",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
