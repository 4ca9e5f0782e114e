// Page behaviour that the theme lacks: wide tables, the contents drawers, and solution titles.
"use strict";

(() => {
  // The largest fraction of a scrolling table's visible width that its row names may take.
  const MAX_ROW_NAME_FRACTION = 0.6;

  // Return the cells of the first body row that name it.
  function getRowNameCells(table) {
    const rows = [...(table.tBodies[0]?.rows ?? [])];
    const cells = [...(rows[0]?.cells ?? [])];
    const indexLevelCount = cells.filter((cell) => cell.tagName === "TH").length;
    // A DataFrame's unnamed integer index says little, so the first data column joins it.
    const hasDefaultIndex =
      indexLevelCount === 1 &&
      table.tHead?.rows.length === 1 &&
      rows.every((row) => /^(\d+|\.\.\.)$/.test(row.cells[0].textContent));
    return cells.slice(0, hasDefaultIndex ? 2 : Math.max(indexLevelCount, 1));
  }

  // Return the largest column width at which `widths`, each capped by it, sum to `total` or less.
  function computeWidthCap(widths, total) {
    const sorted = [...widths].sort((a, b) => a - b);
    for (const [index, width] of sorted.entries()) {
      const share = total / (sorted.length - index);
      if (width > share) return share;
      total -= width;
    }
    return Infinity;
  }

  function pinRowNames(container, table, hint) {
    for (const cell of table.querySelectorAll(".row-name")) {
      cell.classList.remove("row-name", "row-name-wrapped");
      cell.style.left = cell.style.minWidth = cell.style.maxWidth = "";
    }
    const overflows = () => container.scrollWidth > container.clientWidth + 1;
    const nameCells = getRowNameCells(table);
    if (overflows() && nameCells.length) {
      const getBox = (cell) => cell.getBoundingClientRect();
      const widths = nameCells.map((cell) => getBox(cell).width);
      const cap = computeWidthCap(widths, MAX_ROW_NAME_FRACTION * container.clientWidth);
      // Columns are found by position, since `rowspan` shifts a cell's index in its row.
      const edge = getBox(nameCells.at(-1)).right + 1;
      const pinned = [...table.querySelectorAll("th, td")]
        .map((cell) => [cell, getBox(cell)])
        .filter(([, box]) => box.right <= edge);
      for (const [cell, box] of pinned) {
        if (cell.colSpan > 1 || box.width <= cap) continue;
        cell.classList.add("row-name-wrapped");
        cell.style.minWidth = cell.style.maxWidth = `${cap}px`;
      }
      const origin = getBox(nameCells[0]).left;
      const offsets = pinned.map(([cell]) => getBox(cell).left - origin);
      for (const [index, [cell]] of pinned.entries()) {
        cell.classList.add("row-name");
        cell.style.left = `${offsets[index]}px`;
      }
    }
    hint.hidden = !overflows();
  }

  function setUpTable(table) {
    let container = table.parentElement;
    if (!container.matches(".pst-scrollable-table-container")) {
      container = document.createElement("div");
      container.className = "pst-scrollable-table-container";
      table.before(container);
      container.append(table);
    }
    const hint = document.createElement("div");
    hint.className = "table-scroll-hint";
    hint.textContent = "Scroll for more columns →";
    hint.hidden = true;
    container.before(hint);
    // Sizes change when a fold opens, a formula is typeset, or the window is resized.
    const update = () => pinRowNames(container, table, hint);
    const observer = new ResizeObserver(() => requestAnimationFrame(update));
    observer.observe(container);
    observer.observe(table);
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll("article table:is(.table, .cell_output *)").forEach(setUpTable);

    for (const drawer of document.querySelectorAll("dialog[id$='sidebar-modal']")) {
      drawer.addEventListener("click", (event) => event.target.closest("a") && drawer.close());
    }

    // sphinx-togglebutton would handle the click as one on the button that it last used.
    for (const link of document.querySelectorAll(".admonition-title a")) {
      link.addEventListener("click", (event) => event.stopPropagation());
    }
  });
})();
