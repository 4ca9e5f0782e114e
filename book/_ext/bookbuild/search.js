// Sphinx puts this file in language_data.js, which the search page loads after searchtools.js.

// Rank the pages that say how to do a task above the others, and a title that contains the whole
// query above one that contains a word of it. An API object still ranks first for its name.
Scorer.score = ([pageName, title, , objectDescription, score]) => {
  const normalize = (text) => splitQuery(text.toLowerCase()).join(" ");
  const query = normalize(new URLSearchParams(location.search).get("q") ?? "");
  const hasPhrase = !objectDescription && ` ${normalize(title)} `.includes(` ${query} `);
  const weight = /^book\/(manual\/|install$)/.test(pageName) ? 2 : 1;
  return weight * (score + (hasPhrase ? Scorer.partialTitle : 0));
};

// Leave out of the excerpts what search.py leaves out of the index.
Search.htmlToText = ((htmlToText) => (html, anchor) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  page.querySelectorAll("details.hide").forEach((element) => element.remove());
  page.querySelectorAll(".math").forEach((element) => element.replaceWith("…"));
  return htmlToText(page.documentElement.outerHTML, anchor);
})(Search.htmlToText);
