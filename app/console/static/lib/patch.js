// Git's diff of many files, cut into one for each. The paths are for showing only.

const ESCAPES = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };
const MARKS = [
  ["\nnew file mode", "added"],
  ["\ndeleted file mode", "deleted"],
  ["\nrename to", "renamed"],
];

/** Git quotes an unusual name as C would, with bytes in octal. */
function unquote(name) {
  if (!name.startsWith('"')) return name;
  const bytes = (run) => Uint8Array.from(run.split("\\").slice(1), (digits) => parseInt(digits, 8));
  return name
    .slice(1, -1)
    .replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, run, letter) =>
      run ? new TextDecoder().decode(bytes(run)) : (ESCAPES[letter] ?? letter),
    );
}

export const byFile = (text) =>
  text
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map((diff) => {
      const [header] = diff.split("\n@@", 1);
      // Unless it was renamed, the first line holds the same name twice.
      const names = header.split("\n", 1)[0].slice("diff --git ".length);
      const renamed = header.match(/\nrename to ([^\n]*)/)?.[1];
      const path = renamed
        ? unquote(renamed)
        : unquote(names.slice((names.length + 1) / 2)).slice(2);
      return {
        path,
        diff,
        status: MARKS.find(([mark]) => header.includes(mark))?.[1] ?? "modified",
      };
    });
