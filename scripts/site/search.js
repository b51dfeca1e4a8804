// The site's search. MkDocs' own needs a server, so this one reads the same index from a script, and runs in the page.

const SHOWN = 40;
const TITLE_WEIGHT = 10;
const NOTEBOOK_WEIGHT = 0.2; // their code and tables repeat words that the manual explains
const CONTEXT = 110; // characters on either side of the first match

function count(text, word) {
  return text.toLowerCase().split(word).length - 1;
}

/** The sections that hold every word, those with the most mentions for their length first. */
function matches(sections, words) {
  const found = [];
  for (const section of sections) {
    const mentions = words.map((word) => TITLE_WEIGHT * count(section.title, word) + count(section.text, word));
    if (mentions.every(Boolean)) {
      const total = mentions.reduce((sum, one) => sum + one);
      const weight = section.location.startsWith("notebooks/") ? NOTEBOOK_WEIGHT : 1;
      found.push({ section, score: (weight * total) / Math.sqrt(section.text.length + 10 * CONTEXT) });
    }
  }
  return found.sort((one, other) => other.score - one.score).map((match) => match.section);
}

function result(section, pageTitle, word) {
  const link = document.createElement("a");
  link.href = section.location;
  link.textContent = section.title === pageTitle ? pageTitle : `${pageTitle}: ${section.title}`;
  const heading = document.createElement("h3");
  heading.append(link);
  const excerpt = document.createElement("p");
  const start = Math.max(0, section.text.toLowerCase().indexOf(word) - CONTEXT);
  excerpt.textContent = `${start ? "…" : ""}${section.text.slice(start, start + 2 * CONTEXT)}…`;
  const article = document.createElement("article");
  article.append(heading, excerpt);
  return article;
}

function showResults(query, entries) {
  // The index has each whole page, and then each of its sections.
  const titles = new Map(entries.map((entry) => [entry.location, entry.title]));
  const sections = entries.filter((entry) => entry.location.includes("#"));
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = words.length ? matches(sections, words).slice(0, SHOWN) : [];
  const list = document.getElementById("mkdocs-search-results");
  list.replaceChildren(...found.map((one) => result(one, titles.get(one.location.split("#")[0]), words[0])));
  if (words.length && !found.length) list.textContent = list.dataset.noResultsText;
}

const field = document.getElementById("mkdocs-search-query");
if (field) {
  field.value = new URLSearchParams(location.search).get("q") ?? "";
  const index = document.createElement("script");
  index.src = "search/index.js";
  index.addEventListener("load", () => {
    const search = () => showResults(field.value, window.searchIndex.docs);
    field.addEventListener("input", search);
    search();
  });
  document.head.append(index);
}
