const table = document.querySelector("#recordings");
const body = table.tBodies[0];
const rows = [...body.rows];
const headings = [...table.tHead.rows[0].cells];
const actionHeadings = headings.filter((heading) => heading.classList.contains("action"));
const actionsOf = (row) => (row.dataset.actions ?? "").toLowerCase().split(",").filter(Boolean);
const allActions = new Set(rows.flatMap(actionsOf));
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : isNumber;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    const text = cell.dataset.value ?? cell.textContent;
    return { row, text, number: parseFloat(text) };
  });
  const compare = isNumber ? (a, b) => a.number - b.number : (a, b) => collator.compare(a.text, b.text);
  const isBlank = (item) => isNumber && Number.isNaN(item.number);
  keyed.sort((a, b) => isBlank(a) - isBlank(b) || (descending ? compare(b, a) : compare(a, b)) || 0);
  body.replaceChildren(...keyed.map((item) => item.row));
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

const textOf = (cells) => cells.map((cell) => cell.textContent.toLowerCase()).join(" ");

/** The codes of the actions that have these words in their names, as AU1 and AU2 have "brow raises". */
function actionsNamed(words) {
  const singular = words.replaceAll("_", " ").replace(/(?<=...)s$/, "");
  const named = actionHeadings.filter((heading) => ` ${heading.title}`.includes(` ${singular}`));
  return named.map((heading) => heading.textContent.trim().toLowerCase());
}

/** Gives a test of whether a row has this term. */
function finderOf(term) {
  // An action's code finds the recordings that have its events, so AU1 finds neither AU12 nor a note on AU1.
  if (allActions.has(term) || /^au\d+$/.test(term)) return (row) => actionsOf(row).includes(term);
  const codes = actionsNamed(term);
  // The reason for no verdict names the very actions that a recording lacks.
  const searched = (row) => [row.cells[0], row.cells[1], ...(codes.length ? [] : [row.lastElementChild])];
  return (row) => actionsOf(row).some((code) => codes.includes(code)) || textOf(searched(row)).includes(term);
}

function search(query) {
  const typed = query.trim().toLowerCase().replace(/\s+/g, " ");
  const isOneTerm = allActions.has(typed) || actionsNamed(typed).length > 0;
  const finders = (isOneTerm ? [typed] : typed.split(" ")).map(finderOf);
  for (const row of rows) row.hidden = !finders.every((finds) => finds(row));
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#shown").textContent = query ? `${shown} of ${rows.length}` : "";
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
document.querySelector("#search").addEventListener("input", (event) => search(event.target.value));
