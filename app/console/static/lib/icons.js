const SVG = "http://www.w3.org/2000/svg";
const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const SHEET = "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8z";
const FOLDER = "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z";
const dot = (x, y) => `M${x} ${y - 2.5}a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5`;

const PATHS = {
  agent: "M11 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v4M17 5h4",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  audit: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
  book: "M5 19V6a2 2 0 0 1 2-2h12v13H7a2 2 0 0 0 0 4h12",
  box: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  branch: `${dot(7, 5.5)}${dot(7, 18.5)}${dot(17, 7.5)}M7 8v8M17 10c0 4-10 2-10 6`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  file: `${SHEET}M14 3v5h5`,
  folder: FOLDER,
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18`,
  history: `${RING}M12 7.5V12l3 2`,
  info: `${RING}M12 11v5M12 8v.1`,
  key: "M8 11a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M11.3 12.3L20 4M16.5 7.5l3 3",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  link: "M5 19v-5a5 5 0 0 1 5-5h9M15 5l4 4-4 4",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  minus: "M5 12h14",
  move: "M4 12h15M14 7l5 5-5 5",
  newFile: `${SHEET}M12 10v6M9 13h6`,
  newFolder: `${FOLDER}M12 10.5v5M9.5 13h5`,
  plus: "M12 5v14M5 12h14",
  refresh: "M19.5 14a7.8 7.8 0 1 1-1-6.5L20 9M20 4v5h-5",
  search: "M11 4.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M16 16l4 4",
  settings: `M4 7.5h8M17 7.5h3M4 16.5h3M12 16.5h8${dot(14.5, 7.5)}${dot(9.5, 16.5)}`,
  shield: "M12 3l7.5 3v6c0 4.5-3.5 7.5-7.5 9-4-1.5-7.5-4.5-7.5-9V6z",
  terminal: "M5 7l5 5-5 5M12.5 17.5H19",
  theme: `${RING}M12 3v18M12 8h7.5M12 12h9M12 16h7.5`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  upload: "M12 16V5M7.5 9L12 4.5 16.5 9M5 20h14",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon ${name}-icon`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
