const table = document.querySelector("#recordings");
const body = table.tBodies[0];
const rows = [...body.rows];
const headings = [...table.tHead.rows[0].cells];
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
  const words = query.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#shown").textContent = query ? `${shown} of ${rows.length}` : "";
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
document.querySelector("#search").addEventListener("input", (event) => search(event.target.value));
