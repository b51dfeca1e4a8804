const table = document.querySelector("#recordings");
const body = table.tBodies[0];
const rows = [...body.rows];
const headings = [...table.tHead.rows[0].cells];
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

function search(query) {
  const typed = query.trim().toLowerCase();
  const words = allActions.has(typed) ? [typed] : typed.split(/\s+/);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    // An action's code finds the recordings that have its events, so AU1 finds neither AU12 nor a note on AU1.
    const isAction = (word) => allActions.has(word) || /^au\d+$/.test(word);
    row.hidden = !words.every((word) => (isAction(word) ? actionsOf(row).includes(word) : text.includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#shown").textContent = query ? `${shown} of ${rows.length}` : "";
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
document.querySelector("#search").addEventListener("input", (event) => search(event.target.value));
