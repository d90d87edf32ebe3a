import { h } from "./dom.js";

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const ABSOLUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const SPANS = { year: 31536000, month: 2592000, day: 86400, hour: 3600, minute: 60 };

export const moment = (iso) => ABSOLUTE.format(new Date(iso));

function relative(iso) {
  const seconds = (new Date(iso) - Date.now()) / 1000;
  const span = Object.entries(SPANS).find(([, length]) => Math.abs(seconds) >= length);
  return span ? RELATIVE.format(Math.round(seconds / span[1]), span[0]) : "just now";
}

export const ago = (iso) => h("time", { dateTime: iso, title: moment(iso) }, relative(iso));

setInterval(() => {
  for (const time of document.querySelectorAll("time")) time.textContent = relative(time.dateTime);
}, 30_000);

export function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const power = Math.floor(Math.log10(bytes || 1) / 3);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${units[power]}`;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const asText = (value) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

// Ids begin with their time, so it is the end that tells them apart.
export const shortId = (id) => h("code", { title: id }, id.slice(-8));

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const parentOf = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
